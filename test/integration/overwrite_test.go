package integration

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"reeve.dev/reeve/test/integration/harness"
	"reeve.dev/reeve/test/lab"
)

// The chart's ConfigMap is as kubectl get prints one.
const savedSettings = `apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  resourceVersion: "7"
  uid: 0b9f3c1e-5a52-4a0e-9d55-1f4f1c1f2a11
  creationTimestamp: "2026-01-01T00:00:00Z"
  managedFields: [{manager: kubectl, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {}}}]
data: {owner: chart}
`

func TestAnObjectMadeAfterTheCheckIsNotOverwritten(t *testing.T) {
	t.Parallel()
	w := harness.For(t, harness.Start, lab.Options{})
	s := w.In(t)
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "late", Name: "settings"}, Data: map[string]string{"owner": "team"}}
	takeTheName := sync.OnceValue(func() error { return s.Client.Create(s.Ctx, settings.DeepCopy()) })
	s.Must(w.StopManager())
	w.Transport = func(next http.RoundTripper) http.RoundTripper {
		return harness.RoundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/configmaps/settings") && !request.URL.Query().Has("dryRun") {
				if err := takeTheName(); err != nil {
					return nil, err
				}
			}
			return next.RoundTrip(request)
		})
	}
	s.Must(w.StartManager())
	s.Bless(s.Publish("late", harness.Sample(t, "late", "1.0.0").With("templates/settings.yaml", savedSettings)))

	subscription := s.Subscribe("late", "late", "")
	s.Expect(s.AwaitRefusal(subscription, "ObjectConflict")).To(ContainSubstring("ConfigMap settings"))
	s.Must(s.Reload(settings))
	s.Expect(settings).To(And(HaveField("Data", HaveKeyWithValue("owner", "team")), HaveField("Labels", BeEmpty())))

	s.Must(s.Client.Delete(s.Ctx, settings))
	s.Edit(subscription, func() { subscription.Spec.Version = "1.0.0" })
	s.AwaitInstalled(subscription, "1.0.0")
	s.Must(s.Reload(settings))
	s.Expect(settings.Data).To(HaveKeyWithValue("owner", "chart"))
}
