package crd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
)

// rewriters bounds the teams whose objects are rewritten at once.
const rewriters = 8

// seatsWhere groups the seats that meet a condition, among those that a team wishes for and that are still undecided.
func (p *pass) seatsWhere(meets func(v1alpha1.Seat, Wish) bool) []v1alpha1.SeatGroup {
	seats := maps.Clone(p.own.seats)
	maps.DeleteFunc(seats, func(namespace string, seat v1alpha1.Seat) bool {
		wish, wished := p.wishes[namespace]
		return !wished || p.decided.Has(namespace) || !meets(seat, wish)
	})
	return groupSeats(seats, func(seat v1alpha1.Seat) v1alpha1.Seat { return seat })
}

// switchSeats puts the next schemas in force. The webhooks now admit only writes that suit both,
// so what this second look at the stored objects finds will stay true.
func (p *pass) switchSeats(ctx context.Context) error {
	changed := false
	for _, group := range p.seatsWhere(func(seat v1alpha1.Seat, wish Wish) bool { return seat.Next == wish.Schemas }) {
		group.Namespaces = slices.DeleteFunc(group.Namespaces, p.isStopping)
		if len(group.Namespaces) == 0 || p.heldUp(p.sets[group.Next], group.Namespaces) {
			continue
		}
		found, err := p.examine(ctx, move{p.sets[group.InForce], p.sets[group.Next]}, group.Namespaces)
		if err != nil {
			return err
		}
		for _, namespace := range group.Namespaces {
			seat := group.Seat
			if verdict := p.objectsInWay(namespace, found[namespace]); verdict != nil {
				p.decide(namespace, *verdict)
				seat.Next = ""
			} else if found[namespace].affected > 0 && !p.wishes[namespace].OperatorStopped {
				if err := p.lessenConversion(ctx, p.sets[seat.InForce], p.sets[seat.Next]); err != nil {
					return err
				}
				p.decide(namespace, Verdict{State: OperatorInTheWay})
				continue
			} else {
				seat = v1alpha1.Seat{InForce: seat.Next, Previous: seat.InForce, Settling: true}
			}
			p.own.seats[namespace], changed = seat, true
		}
	}
	if !changed {
		return nil
	}
	return p.commit(ctx)
}

// isStopping reports whether a team has been told to stop its operator, and has yet to.
func (p *pass) isStopping(namespace string) bool {
	return !p.wishes[namespace].OperatorStopped && p.wishlist.verdictOn(Team{Namespace: namespace, Package: p.packageName}).State == OperatorInTheWay
}

// settle rewrites the objects of the namespaces that have just come under new schemas, and tells the teams.
func (p *pass) settle(ctx context.Context) error {
	var inForce []string
	for _, group := range p.seatsWhere(func(seat v1alpha1.Seat, wish Wish) bool { return seat.InForce == wish.Schemas }) {
		if foreign := p.foreignCRD(p.sets[group.InForce]); foreign != nil {
			for _, namespace := range group.Namespaces {
				p.decide(namespace, *foreign)
			}
			continue
		}
		if p.heldUp(p.sets[group.InForce], group.Namespaces) {
			continue
		}
		if !group.Settling {
			inForce = append(inForce, group.Namespaces...)
			continue
		}
		found, err := p.examine(ctx, move{p.sets[group.Previous], p.sets[group.InForce]}, group.Namespaces)
		if err != nil {
			return err
		}
		fit := slices.DeleteFunc(group.Namespaces, func(namespace string) bool {
			verdict := p.objectsInWay(namespace, found[namespace])
			if verdict != nil {
				p.decide(namespace, *verdict)
			}
			return verdict != nil
		})
		for _, namespace := range p.rewriteAll(ctx, fit, found) {
			if inForce = append(inForce, namespace); !found[namespace].awaitsApply {
				p.own.seats[namespace] = v1alpha1.Seat{InForce: group.InForce}
			}
		}
	}
	if err := p.saveLedger(ctx); err != nil {
		return err
	}
	for _, namespace := range inForce {
		p.decide(namespace, Verdict{State: InForce})
	}
	return nil
}

// rewriteAll returns the namespaces in which it succeeded. One team's failure is that team's verdict, and holds up no other.
func (p *pass) rewriteAll(ctx context.Context, namespaces []string, found map[string]*findings) (done []string) {
	failures := make([]error, len(namespaces))
	var group errgroup.Group
	group.SetLimit(rewriters)
	for i, namespace := range namespaces {
		group.Go(func() error {
			for _, r := range found[namespace].rewrites {
				if err := client.IgnoreNotFound(p.rewrite(ctx, r)); err != nil {
					failures[i] = fmt.Errorf("%s %s could not be given this version's defaults, and Reeve keeps trying: %w", r.to.Kind, r.name, err)
					break
				}
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in failures
	for i, namespace := range namespaces {
		switch {
		case failures[i] == nil:
			done = append(done, namespace)
		case apierrors.IsConflict(failures[i]):
			p.passAgainAfter(100 * time.Millisecond)
		default:
			p.passAgainAfter(10 * time.Second)
			p.decide(namespace, *refusal(ReasonSchemasPending, failures[i].Error()))
		}
	}
	return done
}

func (p *pass) rewrite(ctx context.Context, r rewrite) error {
	object, err := p.objects.Resource(r.resource).Namespace(r.namespace).Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	carried, err := p.library.carry(ctx, object, r.from, r.to)
	switch {
	case err != nil:
		return err
	case len(carried.Problems) > 0: // it has changed since it was examined
		return apierrors.NewConflict(r.resource.GroupResource(), r.name, carried.Problems.ToAggregate())
	}
	object.Object = carried.Object
	_, err = p.objects.Resource(object.GroupVersionKind().GroupVersion().WithResource(r.to.Plural)).Namespace(r.namespace).
		Update(ctx, object, metav1.UpdateOptions{FieldManager: v1alpha1.SchemaFieldManager})
	return err
}
