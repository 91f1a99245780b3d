package crd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"reeve.dev/reeve/catalog/crd"
	"reeve.dev/reeve/controllers/kube"
	"reeve.dev/reeve/controllers/store"
)

// Set is the CRDs of one release.
type Set struct {
	Digest string
	// Definitions are sorted by name.
	Definitions []*crd.Definition
}

// NewSet reads a release's CRDs.
func NewSet(manifests []json.RawMessage) (*Set, error) {
	definitions := make([]*crd.Definition, len(manifests))
	for i, manifest := range manifests {
		var err error
		if definitions[i], err = crd.Parse(manifest); err != nil {
			return nil, err
		}
	}
	set := setOf(definitions...)
	for i, definition := range set.Definitions {
		if i > 0 && set.Definitions[i-1].Name == definition.Name {
			return nil, fmt.Errorf("the package has two different CRDs named %s", definition.Name)
		}
	}
	return set, nil
}

func setOf(definitions ...*crd.Definition) *Set {
	slices.SortFunc(definitions, func(a, b *crd.Definition) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
	definitions = slices.CompactFunc(definitions, func(a, b *crd.Definition) bool { return a.Digest == b.Digest })
	return &Set{Digest: membersDigest(definitions), Definitions: definitions}
}

func membersDigest(definitions []*crd.Definition) string { return kube.Digest(digestsOf(definitions)) }

func digestsOf(definitions []*crd.Definition) []string {
	digests := make([]string, len(definitions))
	for i, definition := range definitions {
		digests[i] = definition.Digest
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// Get returns the definition of a name, or nil. A nil Set has none.
func (s *Set) Get(name string) *crd.Definition {
	if s == nil {
		return nil
	}
	if i := slices.IndexFunc(s.Definitions, func(d *crd.Definition) bool { return d.Name == name }); i >= 0 {
		return s.Definitions[i]
	}
	return nil
}

// Defines reports whether one of the set's CRDs is for a kind.
func (s *Set) Defines(kind schema.GroupKind) bool {
	return s != nil && slices.ContainsFunc(s.Definitions, func(d *crd.Definition) bool { return d.Group == kind.Group && d.Kind == kind.Kind })
}

// Converts reports whether one of the set's CRDs has a conversion webhook.
func (s *Set) Converts() bool {
	return slices.ContainsFunc(s.Definitions, func(d *crd.Definition) bool { return d.Converts })
}

// Names are those of the set's CRDs.
func (s *Set) Names() []string {
	if s == nil {
		return nil
	}
	var names []string
	for _, definition := range s.Definitions {
		names = append(names, definition.Name)
	}
	return names
}

// Library holds sets, and what is costly to derive from them. Every replica has one.
type Library struct {
	store   *store.Store
	sets    *kube.Memo[*Set]
	schemas *kube.Memo[*crd.Schema]
	unions  *kube.Memo[*crd.Definition]
	fates   *kube.Memo[fate]
}

// NewLibrary returns a Library over stored sets.
func NewLibrary(stored *store.Store) *Library {
	return &Library{
		store: stored, sets: kube.NewMemo[*Set](256),
		schemas: kube.NewMemo[*crd.Schema](512), unions: kube.NewMemo[*crd.Definition](128), fates: kube.NewMemo[fate](8192),
	}
}

// Offer makes a set known without storing it.
func (l *Library) Offer(set *Set) { l.sets.Put(set.Digest, set) }

// Load returns the set of a digest, and nil for the empty digest.
func (l *Library) Load(ctx context.Context, digest string) (*Set, error) {
	if digest == "" {
		return nil, nil //nolint:nilnil // a nil Set is the empty one
	}
	return l.sets.Get(digest, func() (*Set, error) {
		content, err := l.store.Get(ctx, store.Schemas, digest)
		if err != nil {
			return nil, err
		}
		var manifests []json.RawMessage
		for line := range bytes.Lines(content) {
			manifests = append(manifests, line)
		}
		set, err := NewSet(manifests)
		if err != nil {
			return nil, err
		}
		set.Digest = digest // the name that ledgers know it by, even if this build would spell its CRDs otherwise
		return set, nil
	})
}

// save stores a set, one CRD to a line.
func (l *Library) save(ctx context.Context, set *Set) error {
	l.Offer(set)
	return l.store.Put(ctx, store.Schemas, set.Digest, func() (content []byte) {
		for _, definition := range set.Definitions {
			content = append(append(content, definition.JSON...), '\n')
		}
		return content
	})
}

func (l *Library) schema(definition *crd.Definition) *crd.Schema {
	compiled, _ := l.schemas.Get(definition.Behaviour, func() (*crd.Schema, error) { return crd.Compile(definition), nil })
	return compiled
}

func (l *Library) carry(ctx context.Context, object *unstructured.Unstructured, from, to *crd.Definition) (crd.Carried, error) {
	return crd.Carry(ctx, object.Object, l.schema(from), l.schema(to))
}

func (l *Library) merge(members []*crd.Definition) (*crd.Definition, error) {
	return l.unions.Get(membersDigest(members), func() (*crd.Definition, error) { return crd.Merge(members...) })
}
