package subscription

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog/resolve"
)

// A package of Cluster scope is installed by a Subscription of Reeve's own, the host, in the package's
// HostNamespace. The teams' Subscriptions, its members, install nothing: they say which versions will do.

func hostOf(packageName string) Team {
	return Team{Namespace: v1alpha1.HostNamespace(packageName), Package: packageName}
}

// hosts reports whether this Subscription is a host. An admission policy keeps teams from labelling such a namespace.
func (r *run) hosts() bool {
	return r.team == hostOf(r.team.Package) && r.namespace.Labels[v1alpha1.LabelManaged] == "true"
}

// reach is the namespace whose objects the operator serves, or all of them.
func (r *run) reach() string {
	if r.hosts() {
		return metav1.NamespaceAll
	}
	return r.team.Namespace
}

func (r *run) nameOf(kind string, object metav1.Object) string {
	if r.hosts() {
		return kind + " " + object.GetNamespace() + "/" + object.GetName()
	}
	return kind + " " + object.GetName()
}

// subscribers are the teams' Subscriptions to the package. They are shared with the cache.
func (r *run) subscribers(ctx context.Context) ([]v1alpha1.Subscription, error) {
	var list v1alpha1.SubscriptionList
	err := r.clients.List(ctx, &list, client.MatchingFields{indexPackage: r.team.Package}, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(list.Items, func(s v1alpha1.Subscription) bool { return s.Namespace == v1alpha1.HostNamespace(r.team.Package) }), err
}

// wish is what a member asks of the shared version.
type wish struct{ version, channel string }

func wishOf(subscription *v1alpha1.Subscription) wish {
	return wish{subscription.Spec.Version, subscription.Spec.Channel}
}

// agree narrows a Want by each member's wish, and returns the wishes that cannot be met beside the others.
// Those that the running version meets come first and then the oldest, so a newcomer unseats nobody.
func agree(want resolve.Want, subscribers []v1alpha1.Subscription, solvable func(resolve.Want) bool) (resolve.Want, sets.Set[wish]) {
	foremost := map[wish]*v1alpha1.Subscription{}
	for i := range subscribers {
		member := &subscribers[i]
		if other := foremost[wishOf(member)]; member.Status.Scope == v1alpha1.ScopeCluster && (other == nil || precedence(*member, *other) < 0) {
			foremost[wishOf(member)] = member
		}
	}
	var met, unmet []wish
	for _, member := range slices.SortedFunc(maps.Values(foremost), func(a, b *v1alpha1.Subscription) int { return precedence(*a, *b) }) {
		if allows(member.Spec.Version, want.Running) {
			met = append(met, wishOf(member))
		} else {
			unmet = append(unmet, wishOf(member))
		}
	}
	refused := sets.New[wish]()
	for _, w := range slices.Concat(met, unmet) {
		narrower := want
		narrower.Ranges, narrower.Channels = append(slices.Clip(want.Ranges), w.version), append(slices.Clip(want.Channels), w.channel)
		if w == (wish{}) {
			continue
		} else if solvable(narrower) {
			want = narrower
		} else {
			refused.Insert(w)
		}
	}
	return want, refused
}

// deserted reports whether a host has nobody left to serve. It stays for as long as objects of its kinds do,
// which may need its conversion webhook to be read at all.
func (r *run) deserted(ctx context.Context) (bool, error) {
	subscribers, err := r.subscribers(ctx)
	if err != nil || slices.ContainsFunc(subscribers, func(s v1alpha1.Subscription) bool { return s.Status.Scope != v1alpha1.ScopeDedicated }) {
		r.watches.Set(ctx, r.team, nil)
		return false, err
	}
	schemas, err := r.allSchemas(ctx, r.subscription)
	if err != nil {
		return false, err
	}
	names, err := r.databaseNames(ctx, schemas)
	return len(names) == 0, err
}

// tellMembers wakes the members when the operator's availability changes, which a stalled host's status does not show.
func (r *run) tellMembers(ctx context.Context) {
	unavailable, err := r.unavailable(ctx)
	if available := err == nil && len(unavailable) == 0; available != r.notes.available {
		r.notes.available = available
		for _, member := range r.teams(ctx, nil, client.MatchingFields{indexPackage: r.team.Package}) {
			r.waker.Wake(member)
		}
	}
}
