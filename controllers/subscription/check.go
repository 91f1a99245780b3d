package subscription

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog/scope"
	"reeve.dev/reeve/controllers/kube"
)

// check refuses a draft that could not be applied whole. It changes nothing.
func (r *run) check(ctx context.Context, d *draft) error {
	if d.absent != nil {
		return nil
	}
	absent := map[objectKey]bool{}
	for _, object := range d.all() {
		key := keyOf(object.InventoryEntry)
		if d.ownKind(key.kind) {
			continue // its CRD may be yet to come; apply checks its owner
		}
		live, err := r.observe(ctx, object.InventoryEntry, anyState)
		if err != nil {
			return err
		}
		if err := r.mayOverwrite(object.InventoryEntry, live); err != nil {
			return err
		}
		absent[key] = live == nil
	}
	if installed := r.status.Installed; installed == nil || installed.Inputs != d.revision.Inputs {
		if err := r.tryObjects(ctx, d); err != nil {
			return err
		}
		if err := r.tryPods(ctx, d, absent); err != nil {
			return err
		}
	}
	d.absent = absent
	return nil
}

// mayOverwrite allows only what is labelled for this Subscription, or was until someone took the label off.
func (r *run) mayOverwrite(entry v1alpha1.InventoryEntry, live client.Object) error {
	if live == nil || r.isOurs(live) {
		return nil
	}
	_, recorded := r.recorded(keyOf(entry))
	if _, others := ownerOf(live); recorded && !others && kube.OwnedFields(live) != "" {
		return nil
	}
	return stall(reasonConflict, "%s exists and does not belong to this Subscription, so Reeve does not overwrite it. "+
		"Delete or rename it, or ask an admin to give the package's own another name.", keyOf(entry)).retryAfter(recheckAfter)
}

// tryObjects applies the objects by dry run. Teams with the same inputs differ only in their namespace's name,
// so one success stands for all, unless the namespace has rules of its own.
func (r *run) tryObjects(ctx context.Context, d *draft) error {
	if r.demands.none() {
		own := false
		_, err := r.tried.Get(d.revision.Inputs, func() (bool, error) { own = true; return true, r.applyByDryRun(ctx, d) })
		if err == nil || own { // another team's failure may be its namespace's, and is not for this team to read
			return err
		}
	}
	return r.applyByDryRun(ctx, d)
}

func (r *run) applyByDryRun(ctx context.Context, d *draft) error {
	for _, object := range d.objects {
		key := keyOf(object.InventoryEntry)
		if d.ownKind(key.kind) {
			continue
		}
		switch err := r.clients.ApplyJSON(ctx, r.target(object.InventoryEntry), object.manifest(), client.DryRunAll); {
		case err == nil || r.needsReplacing(ctx, object, err) || lacksAccount(err):
		case quotaUncounted(err):
			return awaitQuota()
		case isRejection(err):
			return stall(reasonRejected, "The API server refuses %s: %v. Correct the values, or ask an admin to patch the package or change the rule.",
				key, err).retryAfter(recheckAfter)
		default:
			return err
		}
	}
	return nil
}

// tryPods asks whether the namespace would admit each workload's pod, which applying the workload does not show.
func (r *run) tryPods(ctx context.Context, d *draft, absent map[objectKey]bool) error {
	if r.demands.none() {
		return nil
	}
	for _, object := range d.all() {
		workload, err := object.decode()
		if err != nil {
			return err
		}
		template, key := scope.PodTemplate(workload), keyOf(object.InventoryEntry)
		if template == nil {
			continue
		}
		pod := &unstructured.Unstructured{Object: template}
		pod.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
		pod.SetNamespace(r.team.Namespace)
		pod.SetName("")
		pod.SetGenerateName(object.Name + "-")
		// The pod's own account may not exist yet, and makes no difference to Pod Security or a quota.
		unstructured.RemoveNestedField(pod.Object, "spec", "serviceAccountName")
		unstructured.RemoveNestedField(pod.Object, "spec", "serviceAccount")
		switch err := r.clients.Create(ctx, pod, client.DryRunAll); {
		case err == nil || lacksAccount(err) || apierrors.IsInvalid(err): // a template may rely on what its controller adds
		case quotaUncounted(err):
			return awaitQuota()
		case !absent[key] && strings.Contains(err.Error(), "exceeded quota"): // the pod that it replaces is counted
		case isRejection(err):
			return stall(reasonPodRejected, "The namespace would refuse the pods of %s: %v. "+
				"Raise the quota or relax the rule, or ask an admin to patch the package.", key, err).retryAfter(recheckAfter)
		default:
			return err
		}
	}
	return nil
}

// isRejection tells the API server's verdict on an object from a failed request.
func isRejection(err error) bool {
	// Server-side apply reports an unknown field, or a value of the wrong type, as an internal error.
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(err.Error(), "failed to create typed patch object")
}

func lacksAccount(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "error looking up service account")
}

func quotaUncounted(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "status unknown for quota")
}

func awaitQuota() *halt {
	return moment(reasonInstalling, "Waiting for the namespace's quota to be counted").retryAfter(time.Second)
}
