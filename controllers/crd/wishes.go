package crd

import (
	"maps"
	"sync"
)

// Team names a Subscription: a namespace has at most one to a package.
type Team struct {
	Namespace string
	Package   string
}

// Wish is a Subscription's declaration of the schemas that it needs.
type Wish struct {
	// Schemas is the digest of a Set that the Library knows.
	Schemas string
	// Version is the package's, for messages.
	Version string
	// OperatorStopped says that no operator is reading the team's objects.
	OperatorStopped bool
}

// State is how far a Wish has come.
type State int

// The states of a Wish.
const (
	// Pending: the controller is at work, and will wake the Subscription.
	Pending State = iota
	// Refused: nothing was changed. The controller wakes the Subscription if that may have become possible.
	Refused
	// OperatorInTheWay: the team's objects can move, once the old operator is stopped.
	OperatorInTheWay
	// InForce: the CRDs are served, and the team's objects are under its schemas.
	InForce
)

// Reasons for a refusal.
const (
	ReasonForeignCRD     = "ForeignCRD"
	ReasonNoUnion        = "NoUnion"
	ReasonInvalidCRD     = "InvalidCRD"
	ReasonOverlap        = "OverlappingPackage"
	ReasonObjectsInWay   = "ObjectsIncompatible"
	ReasonSchemasPending = "SchemasPending"
)

// Verdict answers a Wish. Its message never names another team.
type Verdict struct {
	State   State
	Reason  string
	Message string
	// InForce is the digest of the schemas that a refused team remains under.
	InForce string
}

func refusal(reason, message string) *Verdict {
	return &Verdict{State: Refused, Reason: reason, Message: message}
}

// wishlist is what Subscriptions have declared to this process. Only the ledger lasts: after a restart
// they declare again, and until then their seats stay as they are.
type wishlist struct {
	mu       sync.Mutex
	wishes   map[string]map[string]Wish
	verdicts map[Team]Verdict
}

func newWishlist() *wishlist {
	return &wishlist{wishes: map[string]map[string]Wish{}, verdicts: map[Team]Verdict{}}
}

// declare returns the verdict so far, and whether the wish is new.
func (w *wishlist) declare(team Team, wish Wish) (Verdict, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.wishes[team.Package][team.Namespace]
	if w.wishes[team.Package] == nil {
		w.wishes[team.Package] = map[string]Wish{}
	}
	w.wishes[team.Package][team.Namespace] = wish
	if before.Schemas != wish.Schemas {
		delete(w.verdicts, team)
	}
	verdict := w.verdicts[team]
	return verdict, before != wish && verdict.State != InForce
}

func (w *wishlist) withdraw(team Team) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.wishes[team.Package], team.Namespace)
	delete(w.verdicts, team)
}

func (w *wishlist) of(packageName string) map[string]Wish {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.wishes[packageName])
}

func (w *wishlist) verdictOn(team Team) Verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.verdicts[team]
}

// answer records a verdict unless the wish has changed since, and reports whether it is news.
func (w *wishlist) answer(team Team, wish Wish, verdict Verdict) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.verdicts[team]
	// Trouble in one pass takes nothing back from an earlier one.
	if w.wishes[team.Package][team.Namespace].Schemas != wish.Schemas || known == verdict || verdict.State == Pending && known.State != Pending {
		return false
	}
	w.verdicts[team] = verdict
	return true
}
