package subscription

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/controllers/crd"
	"reeve.dev/reeve/controllers/kube"
	"reeve.dev/reeve/controllers/store"
)

// database is one of the team's objects of the package's kinds.
type database struct {
	metav1.ObjectMeta

	kind     string
	resource schema.GroupVersionResource
}

// servedSchemas are the CRDs whose objects the team's operator serves: its own, its host's, and those of a package of CRDs that it needs.
func (r *run) servedSchemas(ctx context.Context) (*crd.Set, error) {
	sources := []*v1alpha1.Subscription{r.subscription}
	if r.status.Scope == v1alpha1.ScopeCluster && !r.hosts() {
		if host, err := r.findHost(ctx); err != nil {
			return nil, err
		} else if host != nil {
			sources = append(sources, host)
		}
	}
	for i := range r.neighbours {
		if other := &r.neighbours[i]; r.subscription.Status.Requires(other.Spec.Package) && definesOnly(other) {
			sources = append(sources, other)
		}
	}
	return r.allSchemas(ctx, sources...)
}

// allSchemas joins the CRDs of every revision that the Subscriptions name.
func (r *run) allSchemas(ctx context.Context, subscriptions ...*v1alpha1.Subscription) (*crd.Set, error) {
	var revisions []v1alpha1.Revision
	for _, subscription := range subscriptions {
		revisions = append(revisions, subscription.Status.Revisions()...)
	}
	all := &crd.Set{}
	for _, revision := range revisions {
		set, err := r.library.Load(ctx, revision.Schemas)
		if errors.Is(err, store.ErrNotStored) && r.subscription.Spec.DeletionPolicy == v1alpha1.LeaveUnmanaged {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, name := range set.Names() {
			if all.Get(name) == nil {
				all.Definitions = append(all.Definitions, set.Get(name))
			}
		}
	}
	return all, nil
}

// databases lists the team's objects of the package's kinds, and watches those kinds that have any.
func (r *run) databases(ctx context.Context, schemas *crd.Set) ([]database, error) {
	var found []database
	interests := sets.New[kube.Interest]()
	for _, definition := range schemas.Definitions {
		resource, served := definition.Resource()
		if !served || !definition.Namespaced {
			continue
		}
		list, err := r.names.Resource(resource).Namespace(r.reach()).List(ctx, metav1.ListOptions{})
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err != nil {
			continue
		}
		for _, item := range list.Items {
			found = append(found, database{item.ObjectMeta, definition.Kind, resource})
			interests.Insert(kube.Interest{Resource: resource, Namespace: r.reach()})
		}
	}
	r.watches.Set(ctx, r.team, interests)
	return found, nil
}

// databaseNames leaves out what the package itself ships, and for a host, the teams that it does not serve.
func (r *run) databaseNames(ctx context.Context, schemas *crd.Set) ([]string, error) {
	databases, err := r.databases(ctx, schemas)
	var names, excluded []string
	if installed := r.status.Installed; installed != nil && installed.Territory != nil {
		excluded = installed.Territory.Excluded
	}
	for _, db := range databases {
		if shipped := r.isOurs(&db.ObjectMeta) && kube.OwnedFields(&db.ObjectMeta) != ""; !shipped && !slices.Contains(excluded, db.Namespace) {
			names = append(names, r.nameOf(db.kind, &db.ObjectMeta))
		}
	}
	return names, err
}
