package kube

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
)

// AnnotationDigest identifies what Reeve last applied to an object.
const AnnotationDigest = "reeve.dev/digest"

// Clients are the manager's two ways to the API server.
type Clients struct {
	// Client reads from the cache.
	client.Client

	// Live reads from the API server.
	Live client.Reader
}

// Metadata names an object of which only the metadata is wanted.
func Metadata(kind schema.GroupVersionKind, namespace, name string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	object.SetGroupVersionKind(kind)
	return object
}

// Find reads an object into itself, and reports whether it exists.
func Find(ctx context.Context, reader client.Reader, object client.Object) (bool, error) {
	err := reader.Get(ctx, client.ObjectKeyFromObject(object), object)
	return err == nil, client.IgnoreNotFound(err)
}

// ApplyJSON applies a manifest as Reeve, and leaves the resulting metadata in target.
func (c Clients) ApplyJSON(ctx context.Context, target *metav1.PartialObjectMetadata, manifest []byte, options ...client.PatchOption) error {
	// An apply fails on an unknown field whatever this says. Else the server parses the manifest again, for duplicate keys.
	options = append(options, client.FieldOwner(v1alpha1.FieldManager), client.ForceOwnership, client.FieldValidation(metav1.FieldValidationIgnore))
	return c.Patch(ctx, target, client.RawPatch(types.ApplyPatchType, manifest), options...)
}

// Ensure applies one of Reeve's own objects, unless just that was applied last, and returns its resourceVersion.
// The object needs its kind set.
func (c Clients) Ensure(ctx context.Context, object client.Object) (string, error) {
	digest, kind := Digest(object), object.GetObjectKind().GroupVersionKind()
	live := Metadata(kind, object.GetNamespace(), object.GetName())
	if _, err := Find(ctx, c.Live, live); err != nil || live.Annotations[AnnotationDigest] == digest {
		return live.ResourceVersion, err
	}
	object.SetAnnotations(map[string]string{AnnotationDigest: digest})
	manifest, err := json.Marshal(object)
	if err == nil {
		err = c.ApplyJSON(ctx, live, manifest)
	}
	if err != nil {
		return "", fmt.Errorf("applying %s %s: %w", kind.Kind, object.GetName(), err)
	}
	return live.ResourceVersion, nil
}

// EnsureGone deletes one of Reeve's own objects if it exists.
func (c Clients) EnsureGone(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) error {
	live := Metadata(kind, namespace, name)
	if found, err := Find(ctx, c.Live, live); !found {
		return err
	}
	return client.IgnoreNotFound(c.Delete(ctx, live))
}

// OwnLabels mark an object that Reeve writes for a package as a whole.
func OwnLabels(packageName string) map[string]string {
	return map[string]string{v1alpha1.LabelManaged: "true", v1alpha1.LabelPackage: packageName}
}

// LabelledFor reports whether an object is labelled for a team's Subscription to a package.
func LabelledFor(object metav1.Object, team, packageName string) bool {
	labels := object.GetLabels()
	return labels[v1alpha1.LabelTeam] == team && labels[v1alpha1.LabelPackage] == packageName
}
