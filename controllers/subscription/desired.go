package subscription

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/klauspost/compress/s2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/controllers/kube"
)

// desired is an object as it should be. It is kept as compressed JSON, since a thousand teams' drafts may wait at once.
type desired struct {
	v1alpha1.InventoryEntry

	packed []byte
}

// manifestStart is how every manifest begins.
const manifestStart = `{"metadata":{`

// desire stamps an object with its own digest, so that the cached metadata shows what was applied.
func desire(object *unstructured.Unstructured) (desired, error) {
	body := maps.Clone(object.Object)
	delete(body, "metadata")
	rest, err := json.Marshal(body)
	if err != nil {
		return desired{}, err
	}
	digest := kube.Digest(object.Object["metadata"], kube.DigestBytes(rest))[:16]
	annotate(object, kube.AnnotationDigest, digest)
	metadata, err := json.Marshal(object.Object["metadata"])
	if err != nil {
		return desired{}, err
	}
	manifest := slices.Concat([]byte(manifestStart), metadata[1:], []byte(","), rest[1:])
	return desired{packed: bytes.Clone(s2.Encode(nil, manifest)), InventoryEntry: v1alpha1.InventoryEntry{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Name: object.GetName(), ClusterScoped: object.GetNamespace() == "", Digest: digest,
	}}, nil
}

func (d desired) manifest() []byte {
	manifest, _ := s2.Decode(nil, d.packed) // desire encoded it
	return manifest
}

func (d desired) decode() (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(d.manifest())
}

// asNew is a manifest that makes the object, and meets a conflict if another has taken its name. The API server
// compares the resourceVersion only with an object that exists, and none has this one.
func (d desired) asNew() []byte {
	return append([]byte(manifestStart+`"resourceVersion":"1",`), d.manifest()[len(manifestStart):]...)
}

func annotate(object *unstructured.Unstructured, key, value string) {
	metadata, _ := object.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	if annotations == nil {
		annotations = map[string]any{}
		metadata["annotations"] = annotations
	}
	annotations[key] = value
}
