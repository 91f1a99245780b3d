package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Objects is a render's output, in the order of the templates' paths.
type Objects struct {
	CRDs []*unstructured.Unstructured
	// Others holds hooks too.
	Others []*unstructured.Unstructured
	// CRDTemplates are the templates that gave CRDs and nothing else.
	CRDTemplates []string
}

// Parse reads every object.
func (f Files) Parse() (Objects, error) {
	return f.parse(func(string) bool { return false })
}

// ParseOthers reads all but the CRDs, which are most of the text.
func (f Files) ParseOthers() ([]*unstructured.Unstructured, error) {
	objects, err := f.parse(func(document string) bool {
		return strings.Contains(document, "\nkind: CustomResourceDefinition\n")
	})
	return objects.Others, err
}

func (f Files) parse(skip func(document string) bool) (Objects, error) {
	var objects Objects
	for _, name := range slices.Sorted(maps.Keys(f)) {
		crds, others := len(objects.CRDs), len(objects.Others)
		for _, document := range split(f[name]) {
			if skip(document) {
				continue
			}
			if err := objects.Add([]byte(document)); err != nil {
				return Objects{}, fmt.Errorf("%s: %w", name, err)
			}
		}
		if len(objects.CRDs) > crds && len(objects.Others) == others {
			objects.CRDTemplates = append(objects.CRDTemplates, name)
		}
	}
	return objects, nil
}

// split cuts as Helm does, which unlike YAML allows content straight after the dashes.
// Helm's own function runs a regular expression, which takes longer than the render.
func split(text string) []string {
	pieces := strings.Split("\n"+strings.TrimLeftFunc(text, unicode.IsSpace), "\n---")
	var documents []string
	for i, piece := range pieces {
		document := strings.TrimLeftFunc(piece, unicode.IsSpace)
		if document == "" {
			continue
		}
		if i < len(pieces)-1 {
			document += "\n"
		}
		documents = append(documents, document)
	}
	return documents
}

// Add reads YAML or JSON. Like Helm, it drops a hook whose event it does not know.
func (o *Objects) Add(data []byte) error {
	found, err := readDocuments(data)
	if err != nil {
		return err
	}
	for _, object := range found {
		if err := checkMetadata(object); err != nil {
			return err
		}
		switch {
		case hasUnknownEvent(object):
		case object.GetKind() == "CustomResourceDefinition" && object.GroupVersionKind().Group == "apiextensions.k8s.io":
			o.CRDs = append(o.CRDs, object)
		default:
			o.Others = append(o.Others, object)
		}
	}
	return nil
}

// DeepCopy copies each object.
func DeepCopy(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	copies := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		copies[i] = object.DeepCopy()
	}
	return copies
}

// checkMetadata finds what the accessors of unstructured objects would silently read as empty.
func checkMetadata(object *unstructured.Unstructured) error {
	if object.GetName() == "" {
		return fmt.Errorf("a %s has no metadata.name, or one that is not a string", object.GetKind())
	}
	for _, field := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "metadata", field); err != nil {
			return fmt.Errorf("%s %s: its %s must be strings, in quotes if need be: %w", object.GetKind(), object.GetName(), field, err)
		}
	}
	return nil
}

// SortForInstall orders objects by kind as Helm does, with the kinds that it does not know last.
func SortForInstall(objects []*unstructured.Unstructured) {
	rank := func(kind string) int {
		if i := slices.Index(releaseutil.InstallOrder, kind); i >= 0 {
			return i
		}
		return len(releaseutil.InstallOrder)
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(rank(a.GetKind()), rank(b.GetKind())), strings.Compare(a.GetKind(), b.GetKind()))
	})
}
