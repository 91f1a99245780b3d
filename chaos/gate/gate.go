// Package gate stands between an operator and the API server, as an admission webhook. It counts the operator's
// writes, cuts them off at a chosen one, refuses them for a while, and keeps pods from being made.
package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"reeve.dev/reeve/controllers/kube"
)

// Write is one request of the operator's that changes something.
type Write struct {
	At                time.Time
	Operation         admissionv1.Operation
	Kind, Name, Under string
}

func (w Write) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s/%s %s", strings.ToLower(string(w.Operation)), w.Kind, w.Name, w.Under), " ")
}

// Rules say what a Gate refuses. They lapse at Until, whatever becomes of the one who set them.
type Rules struct {
	Until time.Time
	// RefuseWrites refuses all of the operator's.
	RefuseWrites bool
	// CutAfter refuses the operator's writes once that one has been counted.
	CutAfter Point
	// HoldOperator and HoldPods refuse to let the operator's pods, and the named ones, be made.
	HoldOperator bool
	HoldPods     []string
}

// Gate judges the requests of one namespace.
type Gate struct {
	// Namespace is the database's, and Accounts are the operator's users.
	Namespace string
	Accounts  []string
	// Exists tells a creation that is bound to fail.
	Exists func(kind, name string) bool

	mu      sync.Mutex
	rules   Rules
	writes  []Write
	actions map[string]int
	seen    sets.Set[string]
	refused int
	dead    []types.UID
}

// Set replaces the rules.
func (g *Gate) Set(rules Rules) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rules = rules
}

// Recount forgets the writes and the refusals so far.
func (g *Gate) Recount() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.writes, g.actions, g.seen, g.refused = nil, map[string]int{}, sets.New[string](), 0
}

// Writes are the distinct ones admitted since Recount.
func (g *Gate) Writes() []Write {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.writes)
}

// Uncount takes back the last write, which the API server did not carry out after all.
func (g *Gate) Uncount() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.actions[g.writes[len(g.writes)-1].action()]--
	g.writes = g.writes[:len(g.writes)-1]
}

// Reached reports whether a write has been counted.
func (g *Gate) Reached(point Point) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.reached(point)
}

// Refused counts the refusals since Recount.
func (g *Gate) Refused() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refused
}

// Bury refuses whatever these pods of the operator still send while they are being killed.
func (g *Gate) Bury(pods ...types.UID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dead = append(g.dead, pods...)
}

// Admits decides on a request.
func (g *Gate) Admits(request *admissionv1.AdmissionRequest) bool {
	if request.DryRun != nil && *request.DryRun {
		return true
	}
	byOperator := request.Namespace == g.Namespace && slices.Contains(g.Accounts, request.UserInfo.Username)
	var write Write
	var digest string
	if byOperator {
		write, digest = g.effectOf(request)
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	rules := g.rules
	if time.Now().After(rules.Until) {
		rules = Rules{}
	}
	repeats := digest == "" || g.seen.Has(digest)
	switch {
	case byOperator && slices.ContainsFunc(request.UserInfo.Extra[serviceaccount.PodUIDKey], func(uid string) bool { return slices.Contains(g.dead, types.UID(uid)) }):
		return false
	// The API server may ask again about the last write that was counted.
	case g.holds(rules, request), byOperator && (rules.RefuseWrites || g.reached(rules.CutAfter) && !g.isLast(write, repeats)):
		g.refused++
		return false
	case byOperator && !repeats && g.seen != nil:
		g.seen.Insert(digest)
		g.writes = append(g.writes, write)
		g.actions[write.action()]++
	}
	return true
}

func (g *Gate) reached(point Point) bool {
	return point.Nth > 0 && g.actions[point.Action] >= point.Nth
}

func (g *Gate) isLast(write Write, repeats bool) bool {
	return repeats && write.String() == g.writes[len(g.writes)-1].String()
}

func (g *Gate) holds(rules Rules, request *admissionv1.AdmissionRequest) bool {
	var pod corev1.Pod
	if request.Operation != admissionv1.Create || request.Resource.Resource != "pods" || request.SubResource != "" || json.Unmarshal(request.Object.Raw, &pod) != nil {
		return false
	}
	return rules.HoldOperator && slices.Contains(g.Accounts, serviceaccount.MakeUsername(request.Namespace, pod.Spec.ServiceAccountName)) ||
		request.Namespace == g.Namespace && slices.Contains(rules.HoldPods, pod.Name)
}

// effectOf describes a request, and identifies what it would change. That is empty if it would change nothing.
func (g *Gate) effectOf(request *admissionv1.AdmissionRequest) (Write, string) {
	object, old := contentOf(request.Object.Raw), contentOf(request.OldObject.Raw)
	write := Write{At: time.Now(), Operation: request.Operation, Kind: request.Kind.Kind, Name: request.Name, Under: request.SubResource}
	if write.Name == "" {
		write.Name = object.GetName() + old.GetName()
	}
	switch request.Operation {
	case admissionv1.Create:
		if write.Under == "" && g.Exists(write.Kind, write.Name) {
			return write, ""
		}
	case admissionv1.Delete:
		if old.GetDeletionTimestamp() != nil {
			return write, ""
		}
	default:
		if kube.Digest(object.Object) == kube.Digest(old.Object) {
			return write, ""
		}
	}
	return write, kube.Digest(write.String(), object.Object, old.GetUID())
}

func contentOf(raw []byte) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	_ = json.Unmarshal(raw, &object.Object) // a creation has no old object, and a deletion no new one
	unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	unstructured.RemoveNestedField(object.Object, "metadata", "resourceVersion")
	return object
}
