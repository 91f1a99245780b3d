package subscription

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog/resolve"
)

// neighbour returns the namespace's Subscription to another package, or nil.
func (r *run) neighbour(packageName string) *v1alpha1.Subscription {
	if at := slices.IndexFunc(r.neighbours, func(s v1alpha1.Subscription) bool { return s.Spec.Package == packageName }); at >= 0 {
		return &r.neighbours[at]
	}
	return nil
}

func (r *run) readNeighbours(ctx context.Context) error {
	var list v1alpha1.SubscriptionList
	if err := r.clients.List(ctx, &list, client.InNamespace(r.team.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	r.neighbours = slices.DeleteFunc(list.Items, func(s v1alpha1.Subscription) bool { return s.Spec.Package == r.team.Package })
	slices.SortFunc(r.neighbours, precedence)
	return nil
}

// dependents are the neighbours that need this package.
func (r *run) dependents() []v1alpha1.Subscription {
	return slices.DeleteFunc(slices.Clone(r.neighbours), func(s v1alpha1.Subscription) bool { return !s.Status.Requires(r.team.Package) })
}

// rangesNeededOf are what the neighbours ask of a package's version.
func (r *run) rangesNeededOf(packageName string) []string {
	var ranges []string
	for i := range r.neighbours {
		for _, requirement := range r.neighbours[i].Status.Needs {
			if requirement.Package == packageName {
				ranges = append(ranges, requirement.Versions)
			}
		}
	}
	return ranges
}

// awaitDependencies subscribes to what a revision needs, and halts until all of it is installed.
func (r *run) awaitDependencies(ctx context.Context, requires []v1alpha1.Requirement) error {
	if r.hosts() {
		return nil // each team has its own
	}
	r.status.Needs = requires
	var first error
	for _, requirement := range requires {
		waiting, err := r.awaitDependency(ctx, requirement)
		if err != nil {
			return err
		}
		if first == nil && waiting != nil {
			first = waiting
		}
	}
	return first
}

func (r *run) awaitDependency(ctx context.Context, requirement v1alpha1.Requirement) (*halt, error) {
	waiting := progress(reasonAwaiting, "Waiting for %s, which this package needs", strings.TrimSpace(requirement.Package+" "+requirement.Versions))
	present := r.neighbour(requirement.Package)
	if present == nil {
		return waiting, r.subscribeTo(ctx, requirement.Package)
	}
	versions, err := resolve.ParseRange(requirement.Versions)
	if err != nil {
		return nil, err
	}
	running := present.Status.InstalledVersion
	if running != "" && present.Status.Pending == nil && (requirement.Versions == "" || versions.WithPrereleases().Contains(running)) {
		return nil, nil
	}
	if stalled := meta.FindStatusCondition(present.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
		return stall(reasonDependency, "This package needs %s, whose Subscription %s is stalled: %s", requirement.Package, present.Name, stalled.Message), nil
	}
	return waiting, nil
}

func (r *run) subscribeTo(ctx context.Context, packageName string) error {
	entry, _, err := r.findOffer(ctx, packageName, "")
	if err != nil {
		return err
	}
	// The need is stored first: a dependency that nobody needs removes itself.
	if err := r.saveStatus(ctx); err != nil {
		return err
	}
	err = r.clients.Create(ctx, &v1alpha1.Subscription{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.team.Namespace, Name: packageName, Labels: map[string]string{v1alpha1.LabelDependency: "true"}},
		Spec:       v1alpha1.SubscriptionSpec{Package: packageName, Catalog: entry.Catalog.Name},
	})
	if apierrors.IsAlreadyExists(err) {
		if slices.ContainsFunc(r.neighbours, func(s v1alpha1.Subscription) bool { return s.Name == packageName }) || r.subscription.Name == packageName {
			return stall(reasonDependency, "This package needs %s, and a Subscription to another package has that name. Subscribe to it under a name of your own.", packageName)
		}
		return nil
	}
	return err
}

// unneeded reports whether this Subscription was made for others, and the last of them has gone.
func (r *run) unneeded() bool {
	// A neighbour without a status, as after a restore, has yet to say what it needs.
	return r.subscription.Labels[v1alpha1.LabelDependency] == "true" && !slices.ContainsFunc(r.neighbours, func(s v1alpha1.Subscription) bool {
		return s.Status.Requires(r.team.Package) || s.Status.InstalledVersion == "" && len(s.Status.Needs) == 0 && s.Labels[v1alpha1.LabelDependency] == "" &&
			!meta.IsStatusConditionTrue(s.Status.Conditions, v1alpha1.ConditionStalled)
	})
}

func (r *run) deleteSelf(ctx context.Context) error {
	err := r.clients.Delete(ctx, r.subscription, client.Preconditions{UID: &r.subscription.UID, ResourceVersion: &r.subscription.ResourceVersion})
	return client.IgnoreNotFound(err)
}

// definesOnly reports whether a Subscription is a package of CRDs, whose objects another package's operator serves.
func definesOnly(subscription *v1alpha1.Subscription) bool {
	return subscription.Status.Installed != nil && !slices.ContainsFunc(subscription.Status.Inventory, isOperator)
}

func isOperator(entry v1alpha1.InventoryEntry) bool {
	return !entry.Hook && (kindOf(entry) == deploymentKind || kindOf(entry) == statefulSetKind)
}
