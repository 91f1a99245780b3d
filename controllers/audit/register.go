package audit

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/controllers/kube"
)

const (
	configurationName = "reeve-attribution"
	webhookPath       = "/attribution"
)

// Endpoint is where API servers find the manager.
type Endpoint interface {
	ClientConfig(path string) admissionv1.WebhookClientConfig
	OnChange(observe func())
}

func setupAttribution(ctx context.Context, mgr manager.Manager, clients kube.Clients, endpoint Endpoint) error {
	mgr.GetWebhookServer().Register(webhookPath, &admission.Webhook{Handler: admission.HandlerFunc(attribute)})
	// Before any replica is ready, or what is subscribed between the install and the first election would be nobody's.
	if _, err := clients.Ensure(ctx, configuration(endpoint)); err != nil {
		return err
	}
	var waker kube.Waker[string]
	endpoint.OnChange(func() { waker.Wake(configurationName) })
	return builder.TypedControllerManagedBy[string](mgr).Named("attribution-webhook").
		WatchesRawSource(&waker).
		WatchesRawSource(source.TypedFunc[string](func(_ context.Context, requests workqueue.TypedRateLimitingInterface[string]) error {
			requests.Add(configurationName)
			return nil
		})).
		WatchesMetadata(&admissionv1.MutatingWebhookConfiguration{}, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []string {
			if object.GetName() != configurationName {
				return nil
			}
			return []string{configurationName}
		})).
		Complete(reconcile.TypedFunc[string](func(ctx context.Context, _ string) (reconcile.Result, error) {
			_, err := clients.Ensure(ctx, configuration(endpoint))
			return reconcile.Result{}, err
		}))
}

// configuration fails open, so that GitOps and restores go on without the manager. Their changes are then nobody's.
func configuration(endpoint Endpoint) *admissionv1.MutatingWebhookConfiguration {
	return &admissionv1.MutatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "MutatingWebhookConfiguration"},
		ObjectMeta: metav1.ObjectMeta{Name: configurationName, Labels: map[string]string{v1alpha1.LabelManaged: "true", v1alpha1.LabelManagerWebhook: "true"}},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "attribution.reeve.dev", ClientConfig: endpoint.ClientConfig(webhookPath),
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{v1alpha1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"subscriptions"}},
			}},
			MatchConditions: []admissionv1.MatchCondition{{
				Name: "spec-or-annotations",
				Expression: fmt.Sprintf("oldObject == null || object.?spec != oldObject.?spec || "+
					"[%q, %q, %q, %q].exists(key, object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])",
					v1alpha1.AnnotationRequestedBy, v1alpha1.AnnotationApprovedBy, v1alpha1.AnnotationAttributedGeneration, v1alpha1.AnnotationRetry),
			}},
			FailurePolicy: new(admissionv1.Ignore), SideEffects: new(admissionv1.SideEffectClassNone),
			ReinvocationPolicy: new(admissionv1.IfNeededReinvocationPolicy), AdmissionReviewVersions: []string{"v1"},
		}},
	}
}
