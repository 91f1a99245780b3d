package chaos

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"reeve.dev/reeve/chaos/gate"
	"reeve.dev/reeve/chaos/shape"
)

const undisturbedName = "Undisturbed"

// reference is what undisturbed runs have shown of each step.
type reference struct {
	shapes map[step][]shape.Shape
	// remade are the groups of objects that are deleted and made again even so.
	remade map[step]sets.Set[string]
	// writes are the operator's, in each run.
	writes map[step][][]gate.Point
	// owned are the objects, as KIND/NAME, that the database owns and that hold nothing of its data.
	owned sets.Set[string]
	muted sets.Set[string]
}

func newReference() *reference {
	return &reference{
		shapes: map[step][]shape.Shape{}, remade: map[step]sets.Set[string]{}, writes: map[step][][]gate.Point{},
		owned: sets.New[string](), muted: sets.New[string](),
	}
}

func (r *reference) add(other *reference) {
	first := len(r.shapes) == 0
	for _, s := range lifecycle {
		r.shapes[s] = append(r.shapes[s], other.shapes[s]...)
		r.remade[s], r.writes[s] = r.remade[s].Union(other.remade[s]), append(r.writes[s], other.writes[s]...)
	}
	// An object whose name differs between runs could not be found again.
	if r.muted = r.muted.Union(other.muted); first {
		r.owned = other.owned
	} else {
		r.owned = r.owned.Intersection(other.owned)
	}
}

// learn adds the step that has just been judged to the trial's reference.
func (t *trial) learn() {
	t.learnt.shapes[t.last] = []shape.Shape{t.shape()}
	t.learnt.remade[t.last] = t.learnt.remade[t.last].Union(sets.KeySet(view{trial: t, changes: t.watch.recent()}.remade()))
	t.learnt.writes[t.last] = [][]gate.Point{gate.Points(t.gate.Writes())}
	if t.last != create {
		return
	}
	for _, o := range t.objectsOf(ofSubject) {
		owner := metav1.GetControllerOf(o)
		if owner != nil && owner.Kind == t.profile.Kind && !slices.Contains([]string{kindPod, kindClaim, kindJob, "Secret"}, o.GetKind()) {
			t.learnt.owned.Insert(o.String())
		}
	}
}

// undisturbed takes a database through its life with no fault, to learn what the others are compared with.
type undisturbed struct{}

func (undisturbed) traits() traits {
	return traits{name: undisturbedName, from: absent, live: true, ownSandbox: true}
}

func (undisturbed) inject(ctx context.Context, t *trial) (err error) {
	t.learnt = newReference()
	defer func() {
		if err != nil {
			t.learnt = nil
		}
	}()
	if t.Live != nil {
		t.result.Summary = "watched the database take writes"
		t.startLoad(nil)
		return t.judgeUndisturbed(ctx, settling)
	}
	t.result.Summary = "created, scaled up and down, and deleted a database"
	for _, next := range lifecycle {
		window := settling + 2*time.Second
		if next == create {
			window = resting
		}
		t.gate.Recount()
		err := t.takeUndisturbed(ctx, next, window)
		for errors.Is(err, errFound) && t.muteLastFinding() {
			_, err = t.judge(ctx, window)
		}
		if err != nil {
			return err
		}
	}
	t.learnt.muted = t.muted
	return nil
}

// muteLastFinding lets the run go on past a flaw that would only show again after every fault.
func (t *trial) muteLastFinding() bool {
	for _, finding := range t.result.Findings {
		if t.FailFast || finding.Oracle != oracleQuiet && finding.Oracle != oracleLeftovers {
			return false
		}
		t.muted.Insert(finding.Oracle)
	}
	return true
}
