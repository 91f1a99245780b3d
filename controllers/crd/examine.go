package crd

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"reeve.dev/reeve/catalog/crd"
	"reeve.dev/reeve/controllers/kube"
)

// move is a change of schemas for some namespaces. from is nil for those that have none yet.
type move struct{ from, to *Set }

// findings are what a move would do to one namespace's stored objects.
type findings struct {
	// affected counts the objects whose schema changes.
	affected int
	// problems block the move.
	problems []string
	// awaitsApply: an object that the package itself ships does not suit the new schema, until it is applied anew.
	awaitsApply bool
	// rewrites are the objects that gain or lose defaults.
	rewrites []rewrite
}

// rewrite names an object, since a whole fleet's would not fit in memory.
type rewrite struct {
	resource        schema.GroupVersionResource
	namespace, name string
	from, to        *crd.Definition
}

// fate is what a move does to one object.
type fate struct {
	problems []string
	changed  bool
}

// examine tries a move on the stored objects of some namespaces, and changes nothing.
func (p *pass) examine(ctx context.Context, m move, namespaces []string) (map[string]*findings, error) {
	seats, found := sets.New(namespaces...), make(map[string]*findings, len(namespaces))
	for _, namespace := range namespaces {
		found[namespace] = &findings{}
	}
	for _, name := range sets.List(sets.New(slices.Concat(m.from.Names(), m.to.Names())...)) {
		from, to, live := m.from.Get(name), m.to.Get(name), p.live[name]
		if live == nil {
			continue
		}
		if from == nil {
			var err error
			if from, err = p.liveDefinition(ctx, live); err != nil {
				return nil, err
			}
		}
		if !from.Namespaced || to != nil && !crd.Conflicting(from, to) {
			continue
		}
		err := p.eachObject(ctx, name, seats, func(object *unstructured.Unstructured) error {
			seat := p.seatOf(object, seats)
			f := found[seat]
			f.affected++
			problems, err := p.carry(ctx, object, from, to, f)
			if err != nil || len(problems) == 0 {
				return err
			}
			if seat == object.GetNamespace() && kube.LabelledFor(object, object.GetNamespace(), p.packageName) && kube.OwnedFields(object) != "" {
				f.awaitsApply = f.awaitsApply || to != nil
			} else if seat == object.GetNamespace() {
				f.problems = append(f.problems, problems...)
			} else {
				f.problems = append(f.problems, "in namespace "+object.GetNamespace()+", "+strings.Join(problems, "; "))
			}
			return p.waitOn(ctx, name, object.GetNamespace())
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// carry returns what keeps one object from moving, or notes the rewrite that it needs.
func (p *pass) carry(ctx context.Context, object *unstructured.Unstructured, from, to *crd.Definition, f *findings) ([]string, error) {
	subject := object.GetKind() + " " + object.GetName()
	if to == nil || len(to.Served) == 0 {
		return []string{subject + ": the kind does not exist there, so no operator would serve it"}, nil
	}
	// A move looks at each object several times, and most have not changed meanwhile.
	content := maps.Clone(object.Object)
	delete(content, "status")
	delete(content, "metadata")
	found, err := p.library.fates.Get(kube.Digest(from.Behaviour, to.Behaviour, object.GetUID(), content), func() (fate, error) {
		carried, err := p.library.carry(ctx, object, from, to)
		found := fate{changed: carried.Changed}
		for _, problem := range carried.Problems {
			found.problems = append(found.problems, subject+": "+problem.Error())
		}
		return found, err
	})
	if len(found.problems) == 0 && found.changed {
		resource := object.GroupVersionKind().GroupVersion().WithResource(to.Plural)
		f.rewrites = append(f.rewrites, rewrite{resource, object.GetNamespace(), object.GetName(), from, to})
	}
	return found.problems, err
}

// survive reports whether all of a CRD's stored objects, whoever's they are, would stay whole under another definition.
func (p *pass) survive(ctx context.Context, name string, to *crd.Definition) (bool, error) {
	live := p.live[name]
	if live == nil {
		return true, nil
	}
	from, err := p.liveDefinition(ctx, live)
	if err != nil || !crd.Conflicting(from, to) {
		return err == nil, err
	}
	whole := true
	err = p.eachObject(ctx, name, nil, func(object *unstructured.Unstructured) error {
		problems, err := p.carry(ctx, object, from, to, &findings{})
		if err != nil || len(problems) == 0 {
			return err
		}
		whole = false
		return p.waitOn(ctx, name, object.GetNamespace())
	})
	return whole, err
}
