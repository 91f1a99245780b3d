package chaos

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog/resolve"
	"reeve.dev/reeve/chaos"
	"reeve.dev/reeve/controllers/catalog"
	"reeve.dev/reeve/controllers/kube"
	"reeve.dev/reeve/controllers/policy"
)

// unfitError says why a probe cannot run until something changes.
type unfitError string

func (u unfitError) Error() string { return string(u) }

func unfit(format string, args ...any) error { return unfitError(fmt.Sprintf(format, args...)) }

// plan works out from the cache what a run would try.
func (p *pass) plan(ctx context.Context) (*chaos.Plan, error) {
	spec := p.probe.Spec.DeepCopy()
	plan := &chaos.Plan{Admin: spec.Package != "", ChaosReportSpec: v1alpha1.ChaosReportSpec{
		ChaosTarget: spec.ChaosTarget, ChaosSuite: spec.ChaosSuite, Probe: p.probe.Name,
		Seed: cmp.Or(spec.Seed, 1+rand.Int32N(math.MaxInt32)), Retry: p.probe.Annotations[v1alpha1.AnnotationRetry],
	}}
	plan.Sandbox.Home, plan.Sandbox.Quota = p.probe.Namespace, p.rules.Quota
	var profiles v1alpha1.OperatorProfileList
	if err := p.clients.List(ctx, &profiles); err != nil {
		return nil, err
	}
	if plan.Kinds = policy.KnownKinds(profiles.Items); plan.Admin {
		return plan, p.planPackage(ctx, plan)
	}
	return plan, p.planSubscription(ctx, plan)
}

func (p *pass) planSubscription(ctx context.Context, plan *chaos.Plan) error {
	own := &v1alpha1.Subscription{ObjectMeta: metav1.ObjectMeta{Namespace: p.probe.Namespace, Name: plan.Subscription}}
	if found, err := kube.Find(ctx, p.clients, own); err != nil {
		return err
	} else if !found {
		return unfit("Namespace %s has no Subscription %s: `reeve status` lists those that it has.", own.Namespace, own.Name)
	}
	plan.Package, plan.Version, plan.Shared = own.Spec.Package, own.Status.InstalledVersion, own.Status.Scope == v1alpha1.ScopeCluster
	host, err := p.hostOf(ctx, plan.Package)
	if err != nil {
		return err
	}
	installed := own.Status.Installed
	if plan.Shared {
		installed = host
	}
	if installed == nil || plan.Version == "" {
		return unfit("Subscription %s is not installed. The run starts once it is.", own.Name)
	}
	if plan.Catalog, plan.Digest = installed.Catalog, installed.Digest; plan.Live != nil {
		return nil
	}
	if err := p.spareSharedOperators(ctx, own); err != nil {
		return err
	}
	plan.Sandbox.Subscription = v1alpha1.SubscriptionSpec{Package: plan.Package, Catalog: plan.Catalog, Scope: own.Spec.Scope}
	if !plan.Shared { // a pin would hold the other teams' version back
		plan.Sandbox.Subscription.Version, plan.Sandbox.Subscription.Values = plan.Version, installed.Values
	}
	entry, offer, err := p.offer(ctx, plan.Package, plan.Catalog)
	if err == nil {
		furnish(plan, entry, offer)
	}
	return err
}

// spareSharedOperators refuses a sandbox whose coming would change the namespaces that a shared operator watches,
// be that the package's own or a dependency's.
func (p *pass) spareSharedOperators(ctx context.Context, own *v1alpha1.Subscription) error {
	var teams v1alpha1.SubscriptionList
	if err := p.clients.List(ctx, &teams, client.InNamespace(own.Namespace)); err != nil {
		return err
	}
	copied := []*v1alpha1.Subscription{own}
	for i := 0; i < len(copied); i++ {
		one := copied[i]
		host, err := p.hostOf(ctx, one.Spec.Package)
		if err != nil {
			return err
		}
		if host != nil && (one.Status.Scope != v1alpha1.ScopeCluster || host.Territory != nil) {
			return unfit("A throw-away namespace would restart the operator of %s that other teams share. Set spec.live, or ask an admin to run the probe.", one.Spec.Package)
		}
		for j := range teams.Items {
			other := &teams.Items[j]
			if !slices.Contains(copied, other) && one.Status.Requires(other.Spec.Package) {
				copied = append(copied, other)
			}
		}
	}
	return nil
}

// wouldSpoilUpgrade is true while a run's faults could fail the trial of a real operator, and so halt every team's wave.
func (p *pass) wouldSpoilUpgrade(ctx context.Context, plan *chaos.Plan) (bool, error) {
	if plan.Live == nil && (!plan.Shared || !plan.Admin) {
		return false, nil
	}
	operator := &v1alpha1.Subscription{ObjectMeta: metav1.ObjectMeta{Namespace: p.probe.Namespace, Name: plan.Subscription}}
	if plan.Shared {
		operator.Namespace, operator.Name = v1alpha1.HostNamespace(plan.Package), plan.Package
	}
	_, err := kube.Find(ctx, p.clients, operator)
	trial := operator.Status.Trial
	return trial != nil && trial.Failure == "", err
}

func (p *pass) planPackage(ctx context.Context, plan *chaos.Plan) error {
	entry, offer, err := p.offer(ctx, plan.Package, plan.Catalog)
	if err != nil {
		return err
	}
	wanted, err := resolve.ParseRange(plan.Version)
	if err != nil {
		return unfit("spec.version: %v", err)
	}
	blessed := catalog.WithCandidates(offer)
	versions := catalog.VersionsIn(blessed)
	version, found := wanted.Newest(versions)
	if !found {
		return unfit("Catalog %s blesses no version of %s in %q. It has: %s.", offer.Catalog, plan.Package, plan.Version, kube.Some(versions, ", "))
	}
	plan.Catalog, plan.Version, plan.Digest = offer.Catalog, version, blessed.Versions[slices.Index(versions, version)].Digest
	host, err := p.hostOf(ctx, plan.Package)
	if err != nil {
		return err
	}
	// Any other version than the shared operator's is tried apart from it, as is any that a Catalog requires a probe of.
	plan.Shared = slices.Contains(catalog.VersionsIn(offer), version) && p.probe.Labels[v1alpha1.LabelManaged] == "" &&
		(host != nil && host.Version == version || host == nil && entry.Package.Scope == v1alpha1.ScopeCluster)
	plan.Sandbox.Subscription, plan.Sandbox.Candidates = v1alpha1.SubscriptionSpec{Package: plan.Package, Catalog: plan.Catalog, Version: version}, !plan.Shared
	if !plan.Shared {
		plan.Sandbox.Subscription.Scope = v1alpha1.ScopeDedicated
	}
	furnish(plan, entry, offer)
	return nil
}

// furnish adds the pull secrets, and the version to upgrade from.
func furnish(plan *chaos.Plan, entry catalog.Entry, offer *v1alpha1.Offer) {
	if entry.Package.Images != nil {
		plan.Sandbox.PullSecrets = entry.Package.Images.PullSecrets
	}
	if at := slices.IndexFunc(offer.Versions, func(v v1alpha1.PackageVersion) bool {
		return installable(v) && resolve.Compare(v.Version, plan.Version) < 0
	}); at >= 0 {
		plan.Earlier = offer.Versions[at].Version
	}
}

// hostOf is what a package's shared operator runs, or nil.
func (p *pass) hostOf(ctx context.Context, packageName string) (*v1alpha1.Revision, error) {
	host := &v1alpha1.Subscription{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.HostNamespace(packageName), Name: packageName}}
	if _, err := kube.Find(ctx, p.clients, host); err != nil || host.Status.Scope != v1alpha1.ScopeCluster {
		return nil, err
	}
	return host.Status.Installed, nil
}

// offer finds a package in the named Catalog, or in the only one that has it.
func (r *reconciler) offer(ctx context.Context, packageName, catalogName string) (catalog.Entry, *v1alpha1.Offer, error) {
	entries, err := catalog.Entries(ctx, r.clients, packageName)
	if err != nil {
		return catalog.Entry{}, nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry catalog.Entry) bool { return catalogName != "" && entry.Catalog.Name != catalogName })
	if len(entries) == 0 {
		return catalog.Entry{}, nil, unfit("%s has no package %s: `reeve catalog` lists those that there are.", cmp.Or(catalogName, "The catalog"), packageName)
	} else if len(entries) > 1 {
		return catalog.Entry{}, nil, unfit("Several catalogs have %s: set spec.catalog.", packageName)
	}
	published := &v1alpha1.OperatorPackage{ObjectMeta: metav1.ObjectMeta{Name: packageName}}
	if _, err := kube.Find(ctx, r.clients, published); err != nil {
		return catalog.Entry{}, nil, err
	}
	offer, current := entries[0].OfferIn(published)
	if !current {
		return entries[0], nil, unfit("The source of %s has not been read yet. The run starts once it is.", packageName)
	}
	return entries[0], offer, nil
}
