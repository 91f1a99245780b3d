package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/test/integration/harness"
	"reeve.dev/reeve/test/lab"
)

// expiring answers each first try for a further page as the API server does once etcd has been compacted.
func expiring(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	query := request.URL.Query()
	token, renewed := strings.CutPrefix(query.Get("continue"), "renewed-")
	if renewed {
		query.Set("continue", token)
		request = request.Clone(request.Context())
		request.URL.RawQuery = query.Encode()
	}
	if renewed || token == "" {
		return next.RoundTrip(request)
	}
	status := apierrors.NewResourceExpired("too old").ErrStatus
	status.APIVersion, status.Kind, status.Continue = "v1", "Status", "renewed-"+token
	answer := httptest.NewRecorder()
	answer.Header().Set("Content-Type", "application/json")
	answer.WriteHeader(http.StatusGone)
	err := json.NewEncoder(answer).Encode(status)
	return answer.Result(), err
}

func TestABatchOfTeamsReadsNoOthersObjectsAndOutlastsCompaction(t *testing.T) {
	t.Parallel()
	w := harness.For(t, harness.Start, lab.Options{})
	s := w.In(t)
	const anchor = "                memoryLimit:\n"
	s.Bless(s.Publish("batch", harness.Sample(t, "batch", "1.0.0"),
		harness.Sample(t, "batch", "2.0.0").Replacing(t, anchor, "                fresh: {type: string, default: implied}\n"+anchor)))
	s.Install("batch-ahead", "batch", "2.0.0")
	s.Install("batch-stays", "batch", "1.0.0")
	bystander := makeRedis(s, "batch", "batch-stays", "db", "{}")
	var movers []*v1alpha1.Subscription
	var databases []*unstructured.Unstructured
	for team, count := range []int{30, 1, 1} {
		namespace := fmt.Sprint("batch-", team)
		movers = append(movers, s.Install(namespace, "batch", "1.0.0"))
		for i := range count {
			databases = append(databases, makeRedis(s, "batch", namespace, fmt.Sprint("db", i), "{}"))
		}
	}

	s.Must(w.StopManager())
	var wholeLists atomic.Int32
	w.Transport = func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripper(func(request *http.Request) (*http.Response, error) {
			query := request.URL.Query()
			if strings.HasSuffix(request.URL.Path, "/redises") && !strings.Contains(request.URL.Path, "/namespaces/") && query.Has("limit") && query.Get("limit") != "1" {
				wholeLists.Add(1)
			}
			return expiring(next, request)
		})
	}
	for _, mover := range movers {
		setVersion(s, mover, "2.0.0")
	}
	s.Must(w.StartManager())
	for _, mover := range movers {
		s.AwaitInstalled(mover, "2.0.0")
	}
	for _, database := range databases {
		s.Must(s.Reload(database))
		s.Expect(specOf(database)).To(HaveKeyWithValue("fresh", "implied"))
	}
	s.Must(s.Reload(bystander))
	s.Expect(specOf(bystander)).NotTo(HaveKey("fresh"))
	s.Expect(wholeLists.Load()).To(BeZero())
}
