package sandbox

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
)

// FinalizerGrace is how long a sandbox's objects are left to the controllers that have finalizers on them.
const FinalizerGrace = 20 * time.Second

// Remove starts a sandbox's deletion, and refuses any other namespace. The Subscription's controller sees it through.
// Called again after FinalizerGrace, it frees what still holds the deletion up.
func (k Keeper) Remove(ctx context.Context, name string) error {
	var namespace corev1.Namespace
	if err := k.Client.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !v1alpha1.IsSandbox(&namespace) {
		return fmt.Errorf("namespace %s is no sandbox", name)
	}
	if since := namespace.DeletionTimestamp; since != nil && time.Since(since.Time) > FinalizerGrace {
		return k.releaseParts(ctx, name)
	} else if since != nil {
		return nil
	}
	if err := k.takeRights(ctx, name); apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	} else if err != nil {
		return err
	}
	err := retry.OnError(authorizerLag, apierrors.IsForbidden, func() error {
		return k.Client.Delete(ctx, &namespace, client.Preconditions{UID: &namespace.UID})
	})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	// A database may ask for half an hour to stop, and this one has nothing to save.
	var pods corev1.PodList
	errs := []error{k.Client.List(ctx, &pods, client.InNamespace(name))}
	for i := range pods.Items {
		errs = append(errs, client.IgnoreNotFound(k.Client.Delete(ctx, &pods.Items[i], client.GracePeriodSeconds(1))))
	}
	return errors.Join(errs...)
}

// Abandon removes every sandbox without the manager's help: it also does what the Subscription's controller would.
// The caller takes the finalizers off the Subscriptions.
func (k Keeper) Abandon(ctx context.Context) error {
	var namespaces corev1.NamespaceList
	if err := k.Client.List(ctx, &namespaces, client.HasLabels{v1alpha1.LabelChaosRun}); err != nil {
		return err
	}
	for i := range namespaces.Items {
		if !v1alpha1.IsSandbox(&namespaces.Items[i]) {
			continue
		}
		name := namespaces.Items[i].Name
		var subscriptions v1alpha1.SubscriptionList
		err := errors.Join(k.Client.List(ctx, &subscriptions, client.InNamespace(name)), k.deleteOutside(ctx, name), k.Remove(ctx, name),
			k.releaseParts(ctx, name))
		for _, subscription := range subscriptions.Items {
			err = errors.Join(err, k.releaseDatabases(ctx, &subscription))
		}
		if err != nil {
			return fmt.Errorf("removing %s: %w", name, err)
		}
	}
	return nil
}

func (k Keeper) deleteOutside(ctx context.Context, namespace string) error {
	var errs []error
	for kind, within := range map[schema.GroupVersionKind]string{
		admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"): "",
		admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration"):   "",
		rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"):                  "",
		rbacv1.SchemeGroupVersion.WithKind("ClusterRole"):                         "",
		corev1.SchemeGroupVersion.WithKind("Secret"):                              v1alpha1.SystemNamespace,
	} {
		errs = append(errs, k.each(ctx, kind, func(object client.Object) error { return k.Client.Delete(ctx, object) },
			client.InNamespace(within), client.MatchingLabels{v1alpha1.LabelTeam: namespace}))
	}
	return errors.Join(errs...)
}

// releaseParts takes off the finalizers that an operator has put on a database's parts, and leaves Kubernetes' own.
func (k Keeper) releaseParts(ctx context.Context, namespace string) error {
	release := func(object client.Object) error {
		kept, _ := object.DeepCopyObject().(client.Object)
		kept.SetFinalizers(slices.DeleteFunc(kept.GetFinalizers(), func(name string) bool { return !kubernetesFinalizer.MatchString(name) }))
		if len(kept.GetFinalizers()) == len(object.GetFinalizers()) {
			return nil
		}
		return k.free(ctx, kept, client.StrategicMergeFrom(object))
	}
	var errs []error
	for kind, resource := range PartKinds() {
		errs = append(errs, k.each(ctx, resource.GroupVersion().WithKind(kind), release, client.InNamespace(namespace)))
	}
	return errors.Join(errs...)
}

var kubernetesFinalizer = regexp.MustCompile(`(^|\.)(kubernetes|k8s)\.io/|^(orphan|foregroundDeletion)$`)

// releaseDatabases takes the operator's finalizers off its objects, since it goes together with them.
func (k Keeper) releaseDatabases(ctx context.Context, subscription *v1alpha1.Subscription) error {
	var errs []error
	for _, name := range subscription.Status.Resources {
		resource, _ := schema.ParseResourceArg(name)
		if resource == nil {
			continue
		}
		kind, err := k.Client.RESTMapper().KindFor(*resource)
		if err == nil {
			err = k.each(ctx, kind, func(object client.Object) error {
				return k.free(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
			}, client.InNamespace(subscription.Namespace))
		}
		if !meta.IsNoMatchError(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// free deletes an object before it patches the finalizers away, so that an operator that still runs cannot put them back.
func (k Keeper) free(ctx context.Context, object client.Object, patch client.Patch) error {
	if object.GetDeletionTimestamp() == nil { // or else the right to delete may have gone with the sandbox's roles
		if err := k.Client.Delete(ctx, object); err != nil {
			return err
		}
	}
	return k.Client.Patch(ctx, object, patch)
}

func (k Keeper) each(ctx context.Context, kind schema.GroupVersionKind, act func(client.Object) error, options ...client.ListOption) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	errs := []error{k.Client.List(ctx, &list, options...)}
	for i := range list.Items {
		errs = append(errs, client.IgnoreNotFound(act(&list.Items[i])))
	}
	return errors.Join(errs...)
}
