package subscription

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/controllers/catalog"
	"reeve.dev/reeve/controllers/kube"
)

// concernedWith finds a Subscription's own team, its neighbours, and its host or its members.
func (c *Controller) concernedWith(ctx context.Context, object client.Object) []Team {
	team := teamOf(object)
	teams := append(c.teams(ctx, heedsNeighbours, client.InNamespace(team.Namespace)), team)
	if team == hostOf(team.Package) {
		return append(teams, c.teams(ctx, nil, client.MatchingFields{indexPackage: team.Package})...)
	}
	return append(teams, c.hostIfAny(ctx, team.Package)...)
}

// heedsNeighbours is false for a Subscription to nothing. A team can make any number of those, and each edit would wake them all.
func heedsNeighbours(s *v1alpha1.Subscription) bool {
	stalled := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionStalled)
	return stalled == nil || stalled.Reason != reasonUnknown || len(s.Finalizers) > 0 || s.Labels[v1alpha1.LabelDependency] != ""
}

func (c *Controller) hostIfAny(ctx context.Context, packageName string) []Team {
	return c.teams(ctx, nil, client.InNamespace(v1alpha1.HostNamespace(packageName)))
}

// teams lists the Subscriptions that pass a filter, which may be nil.
func (c *Controller) teams(ctx context.Context, keep func(*v1alpha1.Subscription) bool, options ...client.ListOption) []Team {
	var list v1alpha1.SubscriptionList
	// The cache is in sync before any handler runs, and then a list cannot fail.
	_ = c.clients.List(ctx, &list, append(options, client.UnsafeDisableDeepCopy)...)
	var teams []Team
	for i := range list.Items {
		if keep == nil || keep(&list.Items[i]) {
			teams = append(teams, teamOf(&list.Items[i]))
		}
	}
	return teams
}

func (c *Controller) subscribersOf(ctx context.Context, object client.Object) []Team {
	var teams []Team
	for _, name := range catalog.PackagesOf(ctx, object) {
		teams = append(teams, c.teams(ctx, nil, client.MatchingFields{indexPackage: name})...)
	}
	if _, published := object.(*v1alpha1.OperatorPackage); published {
		// The package may be one that others wait to depend on.
		teams = append(teams, c.teams(ctx, func(s *v1alpha1.Subscription) bool {
			installed := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionInstalled)
			return s.Status.Requires(object.GetName()) || installed == nil || installed.Reason == reasonResolving || installed.Reason == reasonDependency
		})...)
	}
	return teams
}

func (c *Controller) teamsIn(ctx context.Context, object client.Object) []Team {
	namespace := cmp.Or(object.GetNamespace(), object.GetName())
	teams := c.teams(ctx, nil, client.InNamespace(namespace))
	if object.GetDeletionTimestamp() != nil {
		teams = append(teams, c.owned.teamsOf(namespace)...)
	}
	return teams
}

// afterNewKind gives the packages that were refused another chance, since the kind may be one that they lacked.
func (c *Controller) afterNewKind(ctx context.Context, _ client.Object) []Team {
	c.shelf.forgetCluster()
	for _, team := range c.teams(ctx, func(s *v1alpha1.Subscription) bool {
		stalled := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionStalled)
		return stalled != nil && stalled.Reason == reasonBrokenPackage
	}) {
		c.waker.WakeAfter(team, kube.RetryFailedAfter)
	}
	return nil
}
