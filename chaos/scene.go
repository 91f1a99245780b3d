package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/chaos/gate"
	"reeve.dev/reeve/chaos/load"
)

const (
	// One name starts the other, to tempt an operator that matches by prefix.
	subjectName   = "subject"
	bystanderName = "subject-peer"
	// setUpPatience is the least that a sandbox gets for each step that may have to pull an image.
	setUpPatience = 5 * time.Minute
)

// scene is a namespace with an operator and the database under trial: a sandbox, or a team's own.
type scene struct {
	*run

	// name is the gate's, and a sandbox's too.
	name, namespace string
	subscription    string
	// lifetime ends the watches and the gate.
	lifetime context.Context
	end      context.CancelFunc

	watch    *watch
	gate     *gate.Gate
	operator operator
	// leases are those that the operator was seen to hold.
	leases []string
	// resources are the watched ones, by kind.
	resources map[string]schema.GroupVersionResource
	profile   *v1alpha1.DatabaseProfile

	subject, bystander database
	// furniture was in the sandbox before the subject, as KIND/NAME.
	furniture sets.Set[string]
	// last is the step that the subject took last.
	last step
	load *load.Load
}

// openScene returns the scene even with an error, so that it can be closed.
func (r *run) openScene(ctx context.Context, version string) (*scene, error) {
	s := &scene{run: r, name: r.sceneName(), watch: newWatch(), resources: maps.Clone(builtIn), last: remove}
	s.lifetime, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.subject, s.bystander = database{s, subjectName}, database{s, bystanderName}
	if r.Live != nil {
		s.namespace, s.subscription, s.subject.name, s.last = r.Sandbox.Home, r.Subscription, r.Live.Name, create
		return s, s.observe(ctx)
	}
	s.namespace, s.subscription = s.name, r.Package
	order := r.Sandbox
	order.Subscription.Version = version
	if err := r.Sandboxes.Build(ctx, s.name, order); err != nil {
		return s, fmt.Errorf("making the sandbox: %w", err)
	}
	if err := s.observe(ctx); err != nil {
		return s, err
	}
	if err := s.placeBystander(ctx); err != nil {
		return s, fmt.Errorf("the bystander database did not come up: %w", err)
	}
	s.furniture = sets.New[string]()
	for _, o := range s.watch.where(func(*object) bool { return true }) {
		s.furniture.Insert(o.String())
	}
	return s, nil
}

// observe waits for the operator, and then watches it and its kinds.
func (s *scene) observe(ctx context.Context) error {
	s.resources["Subscription"] = v1alpha1.GroupVersion.WithResource("subscriptions")
	if err := s.follow(ctx, s.namespace, slices.Collect(maps.Values(s.resources))...); err != nil {
		return err
	}
	subscription, err := s.awaitInstalled(ctx, "")
	if err != nil {
		return err
	}
	own, err := s.learnKinds(ctx, subscription)
	if err != nil {
		return err
	}
	if s.operator, err = s.findOperator(ctx, subscription); err != nil {
		return err
	}
	if err := s.follow(ctx, s.namespace, own...); err != nil {
		return err
	}
	if s.operator.namespace != s.namespace {
		if err := s.follow(ctx, s.operator.namespace, builtIn[kindPod], builtIn[kindLease]); err != nil {
			return err
		}
	}
	s.watch.keep(func(o *object) bool { return s.Live == nil || s.partyOf(o) != ofNobody })
	s.gate = &gate.Gate{Namespace: s.namespace, Accounts: s.operator.accounts, Exists: func(kind, name string) bool { return s.watch.named(kind, name) != nil }}
	if s.Shared && !s.Admin {
		return nil // nothing may slow the other teams' operator
	}
	context.AfterFunc(s.lifetime, func() { s.Gates.Close(s.name) })
	return s.Gates.Open(ctx, s.Sandbox.Run, s.name, s.operator.namespace, s.gate)
}

// follow watches some resources for the scene's lifetime, and returns once their present objects are known.
func (s *scene) follow(ctx context.Context, namespace string, resources ...schema.GroupVersionResource) error {
	unknown, err := s.watch.start(s.lifetime, s.Dynamic, namespace, resources)
	if err != nil {
		return err
	}
	return await(ctx, retryFor, unknown)
}

// learnKinds finds the kind to try among the operator's, and returns them all.
func (s *scene) learnKinds(ctx context.Context, subscription *v1alpha1.Subscription) ([]schema.GroupVersionResource, error) {
	var neighbours v1alpha1.SubscriptionList
	if err := s.Client.List(ctx, &neighbours, client.InNamespace(s.namespace)); err != nil {
		return nil, err
	}
	names := sets.New(subscription.Status.Resources...)
	for _, other := range neighbours.Items {
		if subscription.Status.Requires(other.Spec.Package) {
			names.Insert(other.Status.Resources...)
		}
	}
	var own []schema.GroupVersionResource
	served := sets.New[schema.GroupKind]()
	for _, name := range sets.List(names) {
		resource, _ := schema.ParseResourceArg(name)
		if resource == nil {
			continue
		}
		var kind schema.GroupVersionKind
		// Discovery follows a new CRD with a delay.
		err := retry(ctx, func() (err error) { kind, err = s.Client.RESTMapper().KindFor(*resource); return err }, meta.IsNoMatchError)
		if err != nil {
			return nil, err
		}
		if own = append(own, *resource); s.resources[kind.Kind].Empty() {
			s.resources[kind.Kind] = *resource
			served.Insert(kind.GroupKind())
		}
	}
	for _, profile := range s.Kinds {
		kind := schema.GroupKind{Group: profile.Group, Kind: profile.Kind}
		if chosen := s.Kinds.Find(kind); served.Has(kind) && chosen.Chaos != nil && len(chosen.PodLabels) > 0 &&
			(s.Live == nil || s.Live.Kind == "" || s.Live.Kind == kind.Kind) {
			s.profile = chosen
			return own, nil
		}
	}
	return nil, fmt.Errorf("no profile says how to try a database of %s: an admin can add podLabels and chaos to its kind in an OperatorProfile", s.Package)
}

// placeBystander makes the second database, and gives it something to lose.
func (s *scene) placeBystander(ctx context.Context) error {
	if err := s.bystander.create(ctx, s.profile.Chaos.Bystander); err != nil {
		return err
	}
	calm := func() []string {
		if troubles := s.bystander.troubles(); len(troubles) > 0 {
			return troubles
		}
		if changes := s.watch.recent(); len(changes) > 0 && time.Since(changes[len(changes)-1].at) < time.Second {
			return []string{"it is still changing"}
		}
		return nil
	}
	if err := await(ctx, max(setUpPatience, s.Patience()), s.bystander.troubles); err != nil {
		return s.withWarnings(ctx, err)
	}
	_ = await(ctx, settling, calm) // an operator that is never quiet is the Quiet oracle's to report
	if s.profile.Chaos.Data == nil {
		return nil
	}
	return retry(ctx, func() error { return s.bystander.mark(ctx) }, always)
}

// party is whose an object is.
type party int

const (
	ofNobody party = iota
	ofSubject
	ofBystander
	ofOperator
)

func (s *scene) partyOf(o *object) party {
	switch {
	case s.operator.runs(o):
		return ofOperator
	case o.GetNamespace() != s.namespace, o.GetKind() == kindLease, o.GetKind() == "Subscription", o.GetLabels()[v1alpha1.LabelManaged] != "":
		return ofNobody
	case s.Live != nil && s.subject.has(o) && (o.GetKind() == s.profile.Kind || !builtIn[o.GetKind()].Empty()): // backups and the like come and go
		return ofSubject
	case s.Live != nil:
		return ofNobody
	case strings.Contains(o.GetName(), bystanderName) || s.bystander.has(o):
		return ofBystander
	case s.furniture.Has(o.String()):
		return ofNobody
	default:
		return ofSubject
	}
}

func (s *scene) objectsOf(whose party) []*object {
	return s.watch.where(func(o *object) bool { return s.partyOf(o) == whose })
}

// startLoad writes to the subject's members, but for the pods of an earlier database of its name.
func (s *scene) startLoad(former sets.Set[types.UID]) {
	if s.load.Stop(); s.profile.Chaos.Data == nil {
		return
	}
	s.load = s.data().Start(s.lifetime, func() []*corev1.Pod {
		var pods []*corev1.Pod
		for _, member := range s.subject.members() {
			if !former.Has(member.GetUID()) {
				pods = append(pods, member.pod)
			}
		}
		return pods
	})
}

func (s *scene) data() load.Client { return load.Client{Exec: s.Exec, Check: s.profile.Chaos.Data} }

// close does nothing to a nil scene. What it fails to remove goes with the run.
func (s *scene) close(ctx context.Context) {
	if s == nil {
		return
	}
	defer s.end()
	s.load.Stop()
	var err error
	if s.Live == nil && ctx.Err() == nil {
		err = errors.Join(s.Gates.Remove(ctx, s.name), s.Sandboxes.Remove(ctx, s.name))
	} else if s.Live != nil && s.load != nil && len(s.profile.Chaos.Data.Clean) > 0 {
		// A run that was cut short may have to wait for a primary.
		err = retry(s.lifetime, func() error { _, err := s.subject.run(s.lifetime, s.profile.Chaos.Data.Clean); return err }, always)
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "tidying up after a trial", "namespace", s.namespace)
	}
}
