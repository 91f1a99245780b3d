// Package subscription installs, upgrades, repairs and removes each team's operator.
package subscription

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog/source"
	"reeve.dev/reeve/controllers/audit"
	"reeve.dev/reeve/controllers/crd"
	"reeve.dev/reeve/controllers/kube"
	"reeve.dev/reeve/controllers/store"
)

// Team is the unit of work, so that two Subscriptions to one package in a namespace are never handled at once.
type Team = crd.Team

const (
	workers      = 16
	indexPackage = "spec.package"
)

// Controller reconciles Subscriptions.
type Controller struct {
	clients kube.Clients
	// catalogs reads Catalogs and OperatorPackages, which a plan may suppose to be otherwise.
	catalogs client.Reader
	names    metadata.Interface
	objects  dynamic.Interface
	recorder events.EventRecorder
	schemas  *crd.Controller
	library  *crd.Library
	shelf    *shelf
	trail    *audit.Trail
	owned    *ownedObjects
	renders  *renders

	waker   kube.Waker[Team]
	watches *kube.ObjectWatches[Team]
	// tried are the inputs whose objects passed a dry run in some namespace.
	tried *kube.Memo[bool]
	// schemaChanges are the lines of a plan that every team with the same move shares.
	schemaChanges *kube.Memo[[]string]
	waves         *waves
	// notes holds a *teamNotes for each Team.
	notes sync.Map
}

// teamNotes is what one pass leaves for the next. Losing it costs only time.
type teamNotes struct {
	// written is the Subscription's resourceVersion after Reeve's last write to it.
	written string
	// draft waits for the CRD controller.
	draft *draft
	// earlier is the record of the Subscription that this one was restored from.
	earlier *record
	// waitingSince is the start of a wait that is not yet worth a status write.
	waitingSince time.Time
	// available is what a host last told its members.
	available bool
	// convertingSince is the start of the wait for a new conversion webhook.
	convertingSince time.Time
	// repairs are the times at which each object's drift was undone.
	repairs map[objectKey][]time.Time
	// guarded identifies the admission policy that a host last wrote, and admittedAt is when a member found itself in it.
	guarded    string
	admittedAt time.Time
}

func newNotes() *teamNotes { return &teamNotes{repairs: map[objectKey][]time.Time{}} }

// Dependencies are what the controller works with.
type Dependencies struct {
	Clients kube.Clients
	Sources *source.Client
	Store   *store.Store
	Library *crd.Library
	Schemas *crd.Controller
	// Trail is nil for a planner, which completes no revision.
	Trail *audit.Trail
}

func newController(ctx context.Context, connection cluster.Cluster, with Dependencies, username string) (*Controller, error) {
	c := &Controller{
		clients: with.Clients, catalogs: with.Clients, schemas: with.Schemas, library: with.Library, trail: with.Trail, owned: newOwnedObjects(connection.GetCache()),
		tried: kube.NewMemo[bool](1024), schemaChanges: kube.NewMemo[[]string](64),
	}
	config, httpClient := connection.GetConfig(), connection.GetHTTPClient()
	names, namesErr := metadata.NewForConfigAndClient(config, httpClient)
	objects, objectsErr := dynamic.NewForConfigAndClient(config, httpClient)
	kinds, kindsErr := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	c.names, c.objects, c.shelf, c.watches = names, objects, newShelf(with, kinds, username, c.waker.Wake), kube.NewObjectWatches(names, c.waker.Wake)
	c.renders = &renders{wake: c.waker.Wake, left: map[Team]map[string]*render{}}
	// The delay lets one pass stand for many teams' news.
	c.waves = &waves{wake: func(team Team) { c.waker.WakeAfter(team, 100*time.Millisecond) }, packages: map[string]map[string]standing{}}
	return c, errors.Join(namesErr, objectsErr, kindsErr,
		connection.GetFieldIndexer().IndexField(ctx, &v1alpha1.Subscription{}, indexPackage, func(object client.Object) []string {
			return []string{teamOf(object).Package}
		}))
}

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr manager.Manager, with Dependencies) error {
	var self authenticationv1.SelfSubjectReview
	if err := with.Clients.Create(ctx, &self); err != nil {
		return fmt.Errorf("asking the API server for the manager's own name: %w", err)
	}
	c, err := newController(ctx, mgr, with, self.Status.UserInfo.Username)
	if err != nil {
		return err
	}
	c.recorder, with.Schemas.OnVerdict = mgr.GetEventRecorder(kube.EventSource), c.waker.Wake

	changed := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	demandsChanged := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return demandOf(e.ObjectOld) != demandOf(e.ObjectNew)
	}})
	enqueue := handler.TypedEnqueueRequestsFromMapFunc[client.Object, Team]
	c.owned.controller, err = builder.TypedControllerManagedBy[Team](mgr).Named("subscription").
		WithOptions(controller.TypedOptions[Team]{
			MaxConcurrentReconciles: workers, RateLimiter: kube.Backoff[Team](), NewQueue: kube.FairQueue(func(team Team) string { return team.Namespace }),
		}).
		WatchesRawSource(&c.waker).
		Watches(&v1alpha1.Subscription{}, enqueue(c.concernedWith)).
		Watches(&v1alpha1.SchemaLedger{}, enqueue(func(ctx context.Context, ledger client.Object) []Team { return c.hostIfAny(ctx, ledger.GetName()) })).
		Watches(&v1alpha1.Catalog{}, enqueue(c.subscribersOf), changed).
		Watches(&v1alpha1.OperatorPackage{}, enqueue(c.subscribersOf)).
		Watches(&v1alpha1.OperatorProfile{}, enqueue(func(ctx context.Context, _ client.Object) []Team { return c.teams(ctx, nil) })).
		Watches(&corev1.Namespace{}, enqueue(c.teamsIn)).
		Watches(&corev1.ResourceQuota{}, enqueue(c.teamsIn), demandsChanged).
		Watches(&corev1.LimitRange{}, enqueue(c.teamsIn), demandsChanged).
		Watches(kube.Metadata(kube.CRDKind, "", ""), enqueue(c.afterNewKind), changed).
		Build(c)
	if err != nil {
		return err
	}
	return mgr.Add(manager.RunnableFunc(c.owned.watchClusterKinds))
}

func teamOf(object client.Object) Team {
	subscription, _ := object.(*v1alpha1.Subscription)
	return Team{Namespace: subscription.Namespace, Package: subscription.Spec.Package}
}

// Reconcile makes one pass over a team's Subscription to a package.
func (c *Controller) Reconcile(ctx context.Context, team Team) (reconcile.Result, error) {
	var list v1alpha1.SubscriptionList
	if err := c.clients.List(ctx, &list, client.InNamespace(team.Namespace), client.MatchingFields{indexPackage: team.Package}); err != nil {
		return reconcile.Result{}, err
	}
	if len(list.Items) == 0 {
		c.forget(ctx, team)
		return reconcile.Result{}, c.sweep(ctx, team)
	}
	kept, _ := c.notes.LoadOrStore(team, newNotes())
	notes, _ := kept.(*teamNotes)
	if !slices.ContainsFunc(list.Items, notes.seenIn) {
		return reconcile.Result{}, nil // the cache lacks Reeve's own last write, whose event brings another pass
	}
	notes.written = ""

	slices.SortFunc(list.Items, precedence)
	for i := range list.Items[1:] {
		if err := c.newRun(&list.Items[i+1], &teamNotes{}).reportDuplicateOf(ctx, list.Items[0].Name); err != nil {
			return reconcile.Result{}, err
		}
	}
	return c.newRun(&list.Items[0], notes).reconcile(ctx)
}

func (n *teamNotes) seenIn(subscription v1alpha1.Subscription) bool {
	order, err := resourceversion.CompareResourceVersion(subscription.ResourceVersion, n.written)
	return err != nil || order >= 0
}

// precedence puts first the Subscription that holds the operator, or else the oldest.
func precedence(a, b v1alpha1.Subscription) int {
	rank := func(s *v1alpha1.Subscription) int {
		if slices.Contains(s.Finalizers, v1alpha1.Finalizer) || s.Status.InstalledVersion != "" || s.Status.Pending != nil {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(&a)-rank(&b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func (c *Controller) forget(ctx context.Context, team Team) {
	c.notes.Delete(team)
	c.renders.forget(team)
	c.schemas.Withdraw(team)
	c.waves.record(ctx, c, team, nil)
	c.watches.Set(ctx, team, nil)
}
