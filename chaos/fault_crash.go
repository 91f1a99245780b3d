package chaos

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"reeve.dev/reeve/chaos/gate"
)

const (
	// crashPointLimit keeps a sweep finite under an operator that never stops writing.
	crashPointLimit = 150
	// confirmWithin is how long an admitted write has to show in the watch.
	confirmWithin = 3 * time.Second
)

// crash kills the operator right after one of its writes of a step. The step is then reversed, which must work too.
type crash struct {
	name string
	step step
}

func (c crash) traits() traits {
	return traits{name: c.name, from: c.step.startsAt(), hitsOperator: true}
}

// points are the writes of the step's longest undisturbed run, and then any that only another made.
func (c crash) points(known *reference) []gate.Point {
	var points []gate.Point
	runs := slices.SortedStableFunc(slices.Values(known.writes[c.step]), func(a, b []gate.Point) int { return len(b) - len(a) })
	for _, point := range slices.Concat(runs...) {
		if len(points) < crashPointLimit && !slices.Contains(points, point) {
			points = append(points, point)
		}
	}
	return points
}

func (c crash) variants(known *reference, sweep bool) []string {
	var numbers []string
	for i, point := range c.points(known) {
		if sweep || !slices.ContainsFunc(known.writes[c.step], func(run []gate.Point) bool { return !slices.Contains(run, point) }) {
			numbers = append(numbers, strconv.Itoa(i+1))
		}
	}
	return numbers
}

func (c crash) inject(ctx context.Context, t *trial) error {
	number, err := strconv.Atoi(t.variant)
	if err != nil {
		return err
	}
	points := c.points(t.reference)
	if number > len(points) {
		return notInjected(fmt.Sprintf("the %s has only %d crash points", c.step, len(points)))
	}
	t.enforce(gate.Rules{CutAfter: points[number-1]}, t.Patience()+retryFor)
	if err := t.take(ctx, c.step); err != nil {
		return err
	}
	last, err := t.awaitWrite(ctx, points[number-1])
	if err != nil {
		return err
	}
	t.struck("cut the %s off after write %d, %s", c.step, number, last)
	if _, err := t.killOperator(ctx); err != nil {
		return err
	}
	if err := t.recovers(ctx); err != nil {
		return err
	}
	if t.last == remove {
		if err := t.sweepUp(ctx); err != nil {
			return err
		}
	}
	if err := t.take(ctx, c.step.opposite()); err != nil {
		return err
	}
	_, err = t.judge(ctx, settling)
	return err
}

// awaitWrite returns the operator's write once the watch has confirmed it. The gate admits no further one meanwhile.
func (t *trial) awaitWrite(ctx context.Context, point gate.Point) (gate.Write, error) {
	for {
		var state health
		err := await(ctx, t.Patience(), func() []string {
			if state.look(t); t.gate.Reached(point) || state.lasted(settling) {
				return nil
			}
			return append(state.troubles, "the step is under way")
		})
		if err != nil {
			return gate.Write{}, fmt.Errorf("the operator did not get to the write (%s) %w", point, err)
		}
		if !t.gate.Reached(point) {
			return gate.Write{}, notInjected(fmt.Sprintf("the operator did without the write (%s) this time", point))
		}
		writes := t.gate.Writes()
		last := writes[len(writes)-1]
		_, watched := t.resources[last.Kind]
		if !watched || await(ctx, confirmWithin, func() []string {
			return unless(slices.ContainsFunc(t.watch.recent(), func(c change) bool {
				return c.at.After(last.At) && c.object().GetKind() == last.Kind && c.object().GetName() == last.Name
			}), "no change")
		}) == nil {
			return last, nil
		}
		t.gate.Uncount()
	}
}
