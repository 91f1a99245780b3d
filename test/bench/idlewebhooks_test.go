package bench

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
)

// labelIdle marks the objects whose writes go to the idle webhooks.
const labelIdle = "bench.reeve.dev/idle"

// idleWebhooks registers a mutating and a validating webhook that allow an API group's updates unread, and so show
// what the API server alone spends on two calls. It returns their count of calls.
func (r *rig) idleWebhooks(group string) *atomic.Int64 {
	calls := new(atomic.Int64)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review struct{ Request struct{ UID string } }
		if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		calls.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion":%q,"kind":"AdmissionReview","response":{"uid":%q,"allowed":true}}`, admissionv1.SchemeGroupVersion, review.Request.UID)
	}))
	r.T.Cleanup(server.Close)
	authority, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	r.Must(err)
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		r.Must(r.Client.Create(r.Ctx, r.Object(`{apiVersion: admissionregistration.k8s.io/v1, kind: %s, metadata: {name: idle}, webhooks: [{
  name: idle.bench.reeve.dev, clientConfig: {url: %q, caBundle: %s}, sideEffects: None, admissionReviewVersions: [v1],
  objectSelector: {matchLabels: {%s: ""}}, rules: [{operations: [UPDATE], apiGroups: [%s], apiVersions: ["*"], resources: ["*"]}]}]}`,
			kind, server.URL, authority, labelIdle, group)))
	}
	return calls
}
