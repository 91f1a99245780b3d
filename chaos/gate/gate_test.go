package gate

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

const operator = "system:serviceaccount:team:operator"

func newGate(rules Rules) *Gate {
	gate := &Gate{Namespace: "team", Accounts: []string{operator}, Exists: func(_, name string) bool { return name == "present" }}
	if gate.Recount(); rules.Until.IsZero() {
		rules.Until = time.Now().Add(time.Hour)
	}
	gate.Set(rules)
	return gate
}

func request(operation admissionv1.Operation, name, old, object string, edits ...func(*admissionv1.AdmissionRequest)) *admissionv1.AdmissionRequest {
	r := &admissionv1.AdmissionRequest{
		Operation: operation, Namespace: "team", Name: name, Kind: metav1.GroupVersionKind{Kind: "Pod"}, Resource: metav1.GroupVersionResource{Resource: "pods"},
		UserInfo:  authenticationv1.UserInfo{Username: operator, Extra: map[string]authenticationv1.ExtraValue{serviceaccount.PodUIDKey: {"first"}}},
		OldObject: runtime.RawExtension{Raw: []byte(old)}, Object: runtime.RawExtension{Raw: []byte(object)},
	}
	for _, edit := range edits {
		edit(r)
	}
	return r
}

func creation(name, account string, edits ...func(*admissionv1.AdmissionRequest)) *admissionv1.AdmissionRequest {
	return request(admissionv1.Create, name, "", fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"serviceAccountName":%q}}`, name, account), edits...)
}

func byOthers(r *admissionv1.AdmissionRequest)  { r.UserInfo.Username = "kube-controller-manager" }
func elsewhere(r *admissionv1.AdmissionRequest) { r.Namespace = "other" }

func TestOnlyDistinctChangesCount(t *testing.T) {
	g, gate := NewWithT(t), newGate(Rules{})
	for _, r := range []*admissionv1.AdmissionRequest{
		creation("a", ""), creation("a", ""), creation("present", ""), creation("b", "", byOthers), creation("b", "", elsewhere),
		creation("b", "", func(r *admissionv1.AdmissionRequest) { r.DryRun = new(true) }),
		request(admissionv1.Update, "a", `{"metadata":{"resourceVersion":"1"}}`, `{"metadata":{"managedFields":[]}}`),
		request(admissionv1.Update, "a", `{}`, `{"status":1}`, func(r *admissionv1.AdmissionRequest) { r.SubResource = "status" }),
		request(admissionv1.Delete, "", `{"metadata":{"name":"a"}}`, ""),
		request(admissionv1.Delete, "c", `{"metadata":{"deletionTimestamp":"2027-01-01T00:00:00Z"}}`, ""),
	} {
		g.Expect(gate.Admits(r)).To(BeTrue())
	}
	g.Expect(fmt.Sprint(gate.Writes())).To(Equal("[create Pod/a update Pod/a status delete Pod/a]"))
}

func TestTheCutComesAfterTheChosenWrite(t *testing.T) {
	g, gate := NewWithT(t), newGate(Rules{CutAfter: Point{"create Pod", 2}})
	admits := func(names ...string) (answers []bool) {
		for _, name := range names {
			answers = append(answers, gate.Admits(creation(name, "")))
		}
		return answers
	}
	g.Expect(admits("a", "b", "b", "c", "a")).To(Equal([]bool{true, true, true, false, false}))
	gate.Uncount()
	g.Expect(admits("c", "d")).To(Equal([]bool{true, false}))
	gate.Bury("first")
	gate.Set(Rules{})
	g.Expect(admits("d")).To(Equal([]bool{false}))
	g.Expect(gate.Admits(creation("d", "", func(r *admissionv1.AdmissionRequest) { r.UserInfo.Extra = nil }))).To(BeTrue())
}

func TestTheCutFindsItsWriteAfterAnyNumberOfOthers(t *testing.T) {
	for others := range 4 {
		g, gate := NewWithT(t), newGate(Rules{CutAfter: Point{"create Pod", 2}})
		g.Expect(gate.Admits(creation("a", ""))).To(BeTrue())
		for i := range others {
			g.Expect(gate.Admits(request(admissionv1.Update, "a", `{}`, fmt.Sprintf(`{"status":%d}`, i)))).To(BeTrue())
		}
		g.Expect(gate.Admits(creation(fmt.Sprint("generated-", others), ""))).To(BeTrue())
		g.Expect(gate.Admits(request(admissionv1.Update, "a", `{}`, `{"status":"after"}`))).To(BeFalse())
	}
}

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		rules    Rules
		request  *admissionv1.AdmissionRequest
		admitted bool
	}{
		"refused":                  {Rules{RefuseWrites: true}, creation("a", ""), false},
		"past the deadline":        {Rules{RefuseWrites: true, HoldPods: []string{"a"}, Until: time.Unix(1, 0)}, creation("a", ""), true},
		"another user":             {Rules{RefuseWrites: true}, creation("a", "", byOthers), true},
		"another team's write":     {Rules{RefuseWrites: true}, creation("a", "", elsewhere), true},
		"the operator's pod":       {Rules{HoldOperator: true}, creation("a", "operator", byOthers), false},
		"another team's operator":  {Rules{HoldOperator: true}, creation("a", "operator", byOthers, elsewhere), true},
		"a database's pod":         {Rules{HoldOperator: true}, creation("a", "db", byOthers), true},
		"a held pod":               {Rules{HoldPods: []string{"a"}}, creation("a", "db", byOthers), false},
		"another team's namesake":  {Rules{HoldPods: []string{"a"}}, creation("a", "db", byOthers, elsewhere), true},
		"the deletion of held pod": {Rules{HoldPods: []string{"a"}}, request(admissionv1.Delete, "a", "{}", "", byOthers), true},
	} {
		NewWithT(t).Expect(newGate(c.rules).Admits(c.request)).To(Equal(c.admitted), name)
	}
}
