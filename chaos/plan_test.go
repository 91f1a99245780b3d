package chaos

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/chaos/gate"
)

func planned(edit func(*Plan)) []string {
	known := newReference()
	writes := func(count int) []gate.Point { return gate.Points(make([]gate.Write, count)) }
	known.writes = map[step][][]gate.Point{create: {writes(28), writes(30)}, grow: {writes(5), writes(5)}, shrink: {writes(1), writes(2)}, remove: {nil, nil}}
	known.owned.Insert("Service/a", "Service/b", "Service/c", "Role/a")
	plan := &Plan{ChaosReportSpec: v1alpha1.ChaosReportSpec{Seed: 1}}
	edit(plan)
	var names []string
	for _, c := range append(plan.opening(), plan.cases(known)...) {
		names = append(names, c.String())
	}
	return names
}

func TestTheSeedDecidesTheCases(t *testing.T) {
	g := NewWithT(t)
	all := planned(func(*Plan) {})
	g.Expect(planned(func(*Plan) {})).To(Equal(all))
	g.Expect(planned(func(p *Plan) { p.Seed = 2 })).NotTo(Equal(all))
	for _, name := range FaultNames(false) {
		alone := planned(func(p *Plan) { p.Faults = []string{name} })
		g.Expect(len(alone)).To(BeNumerically(">", 2), name)
		g.Expect(all).To(ContainElements(alone), "a replay of %s", name)
	}
}

func TestSelections(t *testing.T) {
	g := NewWithT(t)
	g.Expect(planned(func(p *Plan) { p.Sweep, p.Faults = true, []string{"CrashOnCreate", "CrashOnCreate/7"} })).To(HaveLen(2 + 30))
	g.Expect(planned(func(p *Plan) { p.Faults = []string{"EditOwned/Service/c", "CrashOnDelete", "CrashOnScaleDown"} })).
		To(Equal([]string{"Undisturbed/1", "Undisturbed/2", "CrashOnDelete", "EditOwned/Service/c", "CrashOnScaleDown/1"}))
	g.Expect(planned(func(p *Plan) { p.Live, p.Sweep = &v1alpha1.LiveDatabase{}, true })).To(HaveExactElements("Undisturbed/1", "KillPrimary", "KillAllPods",
		"KillPrimaryWhileDown", "RefuseWrites", "KillOperator", "KillReplica", "EditOwned/Service/a", "EditOwned/Service/b", "EditOwned/Service/c"))
}

func TestASweepHasEveryWriteOfEitherRun(t *testing.T) {
	run := func(kinds ...string) []gate.Point {
		writes := make([]gate.Write, len(kinds))
		for i, kind := range kinds {
			writes[i].Kind = kind
		}
		return gate.Points(writes)
	}
	g, known, fault := NewWithT(t), newReference(), crash{step: create}
	known.writes[create] = [][]gate.Point{run("Cluster", "Job", "Pod"), run("Cluster", "Cluster", "Cluster", "Job")}
	g.Expect(fault.points(known)).To(Equal(run("Cluster", "Cluster", "Cluster", "Job", "Pod")))
	g.Expect(fault.variants(known, true)).To(Equal([]string{"1", "2", "3", "4", "5"}))
	g.Expect(fault.variants(known, false)).To(Equal([]string{"1", "4"}), "only the writes that both made")
}

func TestATeamSparesASharedOperator(t *testing.T) {
	injected := func(plan *Plan) (names []string) {
		for _, f := range faults {
			if plan.spares(f) == "" {
				names = append(names, f.traits().name)
			}
		}
		return names
	}
	g := NewWithT(t)
	g.Expect(injected(&Plan{Shared: true, Earlier: "1"})).
		To(ConsistOf("KillPrimary", "KillAllPods", "BadSpec", "DestroyVolume", "Recreate", "KillReplica", "DeleteOwned", "EditOwned"))
	g.Expect(injected(&Plan{Shared: true, Admin: true, Earlier: "1"})).To(And(HaveLen(len(faults)-1), Not(ContainElement("UpgradeOperator"))))
}

func TestCheckFaults(t *testing.T) {
	g := NewWithT(t)
	g.Expect(CheckFaults([]string{"Undisturbed/2", "CrashOnCreate/12", "DeleteOwned/Service/db", "Recreate"}, false)).To(Succeed())
	for entry, want := range map[string]string{
		"killprimary": "no fault \"killprimary\": choose from", "KillPrimary/2": "has no cases", "CrashOnCreate/0": "a number from 1", "CrashOnCreate/x": "a number from 1",
	} {
		g.Expect(CheckFaults([]string{entry}, false)).To(MatchError(ContainSubstring(want)))
	}
	g.Expect(CheckFaults([]string{"DestroyVolume"}, true)).To(MatchError(ContainSubstring("never injected into a live database")))
}

func TestConclude(t *testing.T) {
	results := map[rune]v1alpha1.FaultResult{
		'u': {Verdict: v1alpha1.VerdictPassed}, 'p': {Verdict: v1alpha1.VerdictPassed, Recovery: &metav1.Duration{}},
		'f': {Verdict: v1alpha1.VerdictFailed, Fault: "F"}, 'n': {Verdict: v1alpha1.VerdictNotInjected},
		'i': {Verdict: v1alpha1.VerdictInconclusive, Fault: "I", Summary: "no image"},
	}
	for letters, want := range map[string]string{
		"uupn": "Passed: 3 passed, 1 not injected",
		"uun":  "Inconclusive: No fault took effect: 2 passed, 1 not injected",
		"upi":  "Inconclusive: 1 inconclusive, 2 passed. I: no image",
		"upif": "Failed: 1 failed (F), 2 passed",
	} {
		var progress Progress
		for _, letter := range letters {
			progress.Results = append(progress.Results, results[letter])
		}
		verdict, message := Conclude(progress)
		NewWithT(t).Expect(fmt.Sprint(verdict, ": ", message)).To(Equal(want))
	}
}

func TestALongTimelineKeepsItsEndsAndTheFaults(t *testing.T) {
	began := time.Unix(0, 0)
	moments := []moment{{began.Add(50*time.Second + 1), v1alpha1.MomentFault, "struck"}}
	for i := range 100 {
		moments = append(moments, moment{began.Add(time.Duration(i) * time.Second), v1alpha1.MomentCluster, fmt.Sprint(i)})
	}
	var texts []string
	for _, m := range timeline(moments, began, false) {
		texts = append(texts, m.Text)
	}
	NewWithT(t).Expect(fmt.Sprint(texts)).To(Equal("[0 1 2 3 4 5 6 7 8 9 (80 changes are left out) struck 90 91 92 93 94 95 96 97 98 99]"))
}
