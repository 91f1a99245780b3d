package subscription

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog/resolve"
	"reeve.dev/reeve/controllers/crd"
	"reeve.dev/reeve/controllers/kube"
)

// findHost returns the package's host, which is shared with the cache, or nil.
func (r *run) findHost(ctx context.Context) (*v1alpha1.Subscription, error) {
	var list v1alpha1.SubscriptionList
	err := r.clients.List(ctx, &list, client.InNamespace(v1alpha1.HostNamespace(r.team.Package)), client.MatchingFields{indexPackage: r.team.Package},
		client.MatchingLabels{v1alpha1.LabelManaged: "true"}, client.UnsafeDisableDeepCopy)
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: list.Items[0].Namespace}}
	if _, err := kube.Find(ctx, r.clients, home); err != nil || home.Labels[v1alpha1.LabelManaged] != "true" {
		return nil, err // a team's own namespace of that name
	}
	return &list.Items[0], nil
}

// isServedByHost reports whether a shared operator, and no other, acts on the team's objects.
func (r *run) isServedByHost(ctx context.Context) (bool, error) {
	host, err := r.findHost(ctx)
	if host == nil || host.Status.Installed == nil || r.status.Scope != v1alpha1.ScopeCluster {
		return false, err
	}
	territory := host.Status.Installed.Territory
	return territory == nil || slices.Contains(territory.Served, r.team.Namespace), nil
}

// join makes the team a member of the shared operator, and reports on that operator as its own.
func (r *run) join(ctx context.Context, chosen choice) error {
	switch spec := r.subscription.Spec; {
	case spec.Values != nil && string(spec.Values.Raw) != "{}":
		return stall(reasonValues, "One operator of %s serves every team, so it takes no team's values. Remove spec.values.", r.team.Package)
	case spec.Approval == v1alpha1.ApprovalManual:
		return stall(reasonScope, "One operator of %s serves every team, so no team approves its changes. Remove spec.approval, and pin spec.version instead.", r.team.Package)
	}
	if err := r.setFinalizer(ctx, true); err != nil {
		return err
	}
	host, err := r.findHost(ctx)
	if err != nil {
		return err
	}
	r.status.Scope = v1alpha1.ScopeCluster
	requires, err := r.agreeWithMembers(ctx, host, chosen)
	if err != nil {
		return err
	}
	if err := r.awaitDependencies(ctx, requires); err != nil {
		return err
	}
	if host == nil {
		if err := r.makeHost(ctx, chosen.revision.Catalog); err != nil {
			return err
		}
	}
	if host == nil || host.Status.Installed == nil || host.DeletionTimestamp != nil {
		return sharedTrouble(host, "Waiting for the shared operator to be installed")
	}
	if err := r.handOver(ctx, host); err != nil {
		return err
	}
	if territory := host.Status.Installed.Territory; territory != nil && !slices.Contains(territory.Served, r.team.Namespace) {
		return sharedTrouble(host, "Waiting for the shared operator to take up this namespace")
	}
	if wanted, err := resolve.ParseRange(r.subscription.Spec.Version); err == nil && r.subscription.Spec.Version != "" &&
		!wanted.Contains(host.Status.InstalledVersion) && (r.blessing == nil || r.blessing.reason != reasonBlocked) {
		return sharedTrouble(host, "Waiting for the shared operator to move from version "+host.Status.InstalledVersion)
	}
	if err := r.awaitAdmitted(ctx); err != nil {
		return err
	}
	r.noteMembership(host)
	r.status.Resources = host.Status.Resources
	r.status.InstalledVersion, r.status.OperatorVersion, r.host = host.Status.InstalledVersion, host.Status.OperatorVersion, host
	return nil
}

// agreeWithMembers works out what the host will, and returns the needs of that version.
func (r *run) agreeWithMembers(ctx context.Context, host *v1alpha1.Subscription, chosen choice) ([]v1alpha1.Requirement, error) {
	offer := r.allowed
	if host == nil || offer == nil || chosen.forced || r.blessing.reason == reasonBlocked {
		return chosen.revision.Requires, nil
	}
	// A wish that the running version meets is never refused, and most are: that spares each member a look at all the others.
	// Until a version runs, there is none to hold a member to.
	spec, running := r.subscription.Spec, host.Status.InstalledVersion
	if len(requiredBy(offer)) == 0 && (running == "" || spec.Channel == "" && allows(spec.Version, running)) {
		return nil, nil
	}
	members, err := r.subscribers(ctx)
	if err != nil {
		return nil, err
	}
	members = append(slices.DeleteFunc(members, func(s v1alpha1.Subscription) bool { return s.UID == r.subscription.UID }), *r.subscription)
	want := resolve.Want{Package: r.team.Package, Running: running}
	want, refused := agree(want, members, func(want resolve.Want) bool { _, err := r.solve(ctx, want, offer); return err == nil })
	picked, err := r.solve(ctx, want, offer)
	if err != nil {
		return nil, unsolved(err, offer)
	}
	if refused.Has(wishOf(r.subscription)) {
		return nil, stall(reasonSharedVersion, "One operator of %s serves every team, and what the others ask for holds it at version %s. "+
			"Allow that version in spec.version, or agree on another with them through an admin.", r.team.Package, picked.Target)
	}
	return picked.Requires, nil
}

func (r *run) makeHost(ctx context.Context, catalogName string) error {
	// A host without members removes itself, so the membership is stored first.
	if err := r.saveStatus(ctx); err != nil {
		return err
	}
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.HostNamespace(r.team.Package), Labels: kube.OwnLabels(r.team.Package)}}
	found, err := kube.Find(ctx, r.clients.Live, home)
	if !found && err == nil {
		err = client.IgnoreAlreadyExists(r.clients.Create(ctx, home))
	}
	if err != nil {
		return err
	}
	if home.Labels[v1alpha1.LabelManaged] != "true" {
		return stall(reasonConflict, "The shared operator needs the namespace %s, which someone else has made. Ask an admin to delete it.", home.Name).retryAfter(recheckAfter)
	}
	return client.IgnoreAlreadyExists(r.clients.Create(ctx, &v1alpha1.Subscription{
		ObjectMeta: metav1.ObjectMeta{Namespace: home.Name, Name: r.team.Package, Labels: kube.OwnLabels(r.team.Package)},
		Spec:       v1alpha1.SubscriptionSpec{Package: r.team.Package, Catalog: catalogName},
	}))
}

// sharedTrouble passes on the host's state. Messages that can name another team's objects stay with the host.
func sharedTrouble(host *v1alpha1.Subscription, waiting string) *halt {
	if host == nil {
		return progress(reasonInstalling, "%s", waiting)
	}
	stalled := meta.FindStatusCondition(host.Status.Conditions, v1alpha1.ConditionStalled)
	if stalled == nil {
		return progress(reasonInstalling, "%s", waiting)
	}
	detail := fmt.Sprintf("An admin can see why with `kubectl -n %s get rsub -o wide`.", host.Namespace)
	if slices.Contains([]string{reasonBrokenPackage, reasonSource, reasonRejected, reasonConflict, crd.ReasonForeignCRD, crd.ReasonInvalidCRD}, stalled.Reason) {
		detail = stalled.Message
	}
	return stall(stalled.Reason, "%s, which is stalled. %s", waiting, detail)
}

// handOver moves a namespace that has its own operator or schemas to the shared ones. The host takes it up
// only once both are gone, so that two operators never act on one database.
func (r *run) handOver(ctx context.Context, host *v1alpha1.Subscription) error {
	seated, err := crd.Seated(ctx, r.clients, r.team.Package)
	if err != nil || !seated.Has(r.team.Namespace) && len(r.status.Revisions()) == 0 {
		return err
	}
	for _, stopped := range []bool{false, true} {
		if stopped {
			if err := r.stopOperator(ctx); err != nil {
				return err
			}
		}
		switch verdict := r.declare(*host.Status.Installed, stopped); {
		case verdict.State == crd.Refused:
			return stall(verdict.Reason, "%s", verdict.Message)
		case verdict.State == crd.Pending || stopped && verdict.State != crd.InForce:
			return progress(reasonUpgrading, "Moving the stored objects to the shared operator's version")
		}
	}
	schemas, err := r.allSchemas(ctx, r.subscription)
	if err != nil {
		return err
	}
	if err := r.prune(ctx, nil, schemas); err != nil {
		return err
	}
	if err := r.forgetGenerated(ctx); err != nil {
		return err
	}
	r.status.Installed, r.status.Pending, r.status.Trial, r.status.Inventory, r.status.Withheld, r.status.WebhookServices = nil, nil, nil, nil, nil, nil
	return nil
}

// awaitReleased halts a team's own operator until a shared one has left its namespace.
func (r *run) awaitReleased(ctx context.Context, chosen choice) error {
	host, err := r.findHost(ctx)
	if err != nil {
		return err
	}
	if host == nil || r.status.Installed != nil || r.status.Pending != nil {
		r.status.Scope = v1alpha1.ScopeDedicated
		return nil
	}
	if !chosen.divisible {
		return stall(crd.ReasonOverlap, "A shared operator of %s serves every namespace, and its profile names no watchVariable to keep it out of this one. "+
			"Choose its version, %s, and leave spec.scope out.", r.team.Package, host.Status.InstalledVersion)
	}
	// The shared operator lets go only of a team whose own is sure to come.
	if r.status.Scope != v1alpha1.ScopeDedicated {
		plan, err := r.plan(ctx, chosen)
		if err != nil {
			return err
		}
		if plan.Refusal != "" {
			return stall(reasonScope, "%s", plan.Refusal).retryAfter(recheckAfter)
		}
		r.status.Scope = v1alpha1.ScopeDedicated
	}
	const waiting = "Waiting for the shared operator to leave this namespace"
	installed := host.Status.Installed
	if installed == nil || host.Status.Pending != nil || installed.Territory == nil || !slices.Contains(installed.Territory.Excluded, r.team.Namespace) {
		return sharedTrouble(host, waiting)
	}
	outdated, err := r.newRun(host.DeepCopy(), nil).outdatedPods(ctx)
	if err == nil && outdated {
		return progress(reasonInstalling, waiting).retryAfter(time.Second)
	}
	return err
}
