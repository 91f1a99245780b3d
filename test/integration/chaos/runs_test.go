package chaos

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/install"
	"reeve.dev/reeve/test/integration/harness"
)

func TestRunsTakeTurnsAndTheAdminStopsThemAll(t *testing.T) {
	s := scene(t, "turn-a", "turn-b", "turn-c")
	settings := settle(s, v1alpha1.ChaosSettingsSpec{})
	probe := func(namespace, name string) *v1alpha1.ChaosProbe {
		return s.Probe(namespace, name, "{subscription: %s, parallel: 1}", sample)
	}
	first, _ := awaitSandbox(s, probe("turn-a", "first"))
	sameTeam := probe("turn-a", "second")
	s.Expect(awaitState(s, sameTeam, "Queued")).To(ContainSubstring("ChaosProbe first"))
	second, _ := awaitSandbox(s, probe("turn-b", "first"))
	third := probe("turn-c", "first")
	s.Expect(awaitState(s, third, "Queued")).To(And(ContainSubstring("2 runs at a time"), Not(ContainSubstring("turn-"))))

	s.Edit(settings, func() { settings.Spec.Stopped = true })
	for _, report := range []*v1alpha1.ChaosReport{first, second} {
		expectEnded(s, report, v1alpha1.RunAborted)
		s.Expect(report.Status.Message).To(Equal("Aborted: an admin has stopped all chaos"))
	}
	for _, waiting := range []*v1alpha1.ChaosProbe{sameTeam, third} {
		awaitState(s, waiting, "Stopped")
		s.Expect(waiting.Status.LastReport).To(BeEmpty())
	}

	s.Must(s.Client.Delete(s.Ctx, sameTeam))
	s.Edit(settings, func() { settings.Spec.Stopped = false })
	report, _ := awaitSandbox(s, third)
	s.Must(s.Client.Delete(s.Ctx, third))
	s.AwaitGone(third)
	s.ExpectCleared(report)
	s.AwaitGone(report)
}

func TestAScheduleKeepsItsHistoryAndTheAdminIsTold(t *testing.T) {
	s := scene(t, "weekly")
	posted := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		posted <- request.URL.Path + " " + string(body)
	}))
	defer receiver.Close()
	s.Must(s.Client.Create(s.Ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: "chat"}, StringData: map[string]string{"url": receiver.URL + "/token\n"},
	}))
	settle(s, v1alpha1.ChaosSettingsSpec{Notify: &v1alpha1.ChaosNotification{SecretRef: &corev1.LocalObjectReference{Name: "chat"}}})

	probe := s.Probe("weekly", "probe", `{subscription: %s, live: {name: absent}, schedule: "0 3 29 2 *", timeZone: Asia/Tokyo, historyLimit: 2, timeout: 1s}`, sample)
	awaitState(s, probe, "Scheduled")
	s.Expect(probe.Status.NextRun.UTC().Format("01-02 15:04")).To(Equal("02-28 18:00"))
	var names []string
	for minutes := 3; minutes > 0; minutes-- {
		s.Must(s.Client.Status().Patch(s.Ctx, probe, client.RawPatch("application/merge-patch+json",
			[]byte(`{"status":{"nextRun":"`+time.Now().Add(-time.Duration(minutes)*time.Minute).UTC().Format(time.RFC3339)+`"}}`))))
		var message string
		s.Eventually(posted).Should(Receive(&message))
		s.Await(probe, func(g Gomega) { g.Expect(message).To(ContainSubstring(`"report":"` + probe.Status.LastReport + `"`)) })
		s.Expect(message).To(And(HavePrefix("/token "), ContainSubstring(`"verdict":"Inconclusive","reason":"TimedOut"`)))
		awaitState(s, probe, "Scheduled")
		names = append(names, probe.Status.LastReport)
	}
	s.Eventually(func() ([]v1alpha1.ChaosReport, error) {
		var reports v1alpha1.ChaosReportList
		err := s.Client.List(s.Ctx, &reports, client.InNamespace("weekly"))
		return reports.Items, err
	}).Should(HaveExactElements(HaveField("Name", names[1]), HaveField("Name", names[2])))
}

func TestAProbeThatCannotRunSaysWhy(t *testing.T) {
	s := scene(t, "unfit")
	for name, c := range map[string][2]string{
		"fault":        {"{subscription: redis-sample, faults: [Meteor]}", `there is no fault "Meteor"`},
		"destructive":  {"{subscription: redis-sample, live: {name: db}, faults: [DestroyVolume]}", "never injected into a live database"},
		"schedule":     {"{subscription: redis-sample, schedule: nightly}", "five fields"},
		"subscription": {"{subscription: postgres}", "has no Subscription postgres"},
		"package":      {"{package: postgres}", "has no package postgres"},
		"version":      {"{package: redis-sample, version: '3'}", "It has: 2.0.0"},
	} {
		probe := s.Probe("unfit", name, "%s", c[0])
		s.Expect(awaitState(s, probe, "Invalid")).To(ContainSubstring(c[1]))
		s.Expect(probe.Status.LastReport).To(BeEmpty())
	}
}

func TestAnUndoWhoseFaultNeverCameHoldsNothingUp(t *testing.T) {
	s := scene(t)
	s.Namespace("undone")
	service := s.Object("{apiVersion: v1, kind: Service, metadata: {namespace: undone, name: edited-since}, spec: {selector: {app: newer}, ports: [{port: 1}]}}")
	s.Must(s.Client.Create(s.Ctx, service))
	for _, name := range []string{"vanished", "edited-since"} {
		probe := s.Probe("undone", name, "{subscription: none, suspend: true}")
		awaitState(s, probe, "Suspended")
		probe.Status.Undo = &v1alpha1.ChaosUndo{Service: name, Broken: map[string]string{"app": "none"}, Sound: map[string]string{"app": "db"}}
		s.Must(s.Client.Status().Update(s.Ctx, probe))
		s.Must(s.Client.Delete(s.Ctx, probe))
		s.AwaitGone(probe)
	}
	s.Must(s.Reload(service))
	s.Expect(service.Object["spec"]).To(HaveKeyWithValue("selector", HaveKeyWithValue("app", "newer")))
}

func holdBystander(s *harness.Scene, sandbox string) client.Object {
	db := s.Object("{apiVersion: sample.reeve.dev/v1, kind: Redis, metadata: {namespace: %s, name: subject-peer}}", sandbox)
	s.Edit(db, func() { db.SetFinalizers([]string{"sample.reeve.dev/snapshot"}) })
	return db
}

func holdPart(s *harness.Scene, sandbox string) client.Object {
	part := s.Object("{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: part, finalizers: [sample.reeve.dev/keep]}}", sandbox)
	s.Must(s.Client.Create(s.Ctx, part))
	return part
}

func TestANewManagerRemovesASandboxWhoseReportIsGone(t *testing.T) {
	s := scene(t, "orphan")
	probe := s.Probe("orphan", "probe", "{subscription: %s, parallel: 1}", sample)
	report, sandbox := awaitSandbox(s, probe)
	holdBystander(s, sandbox)
	holdPart(s, sandbox)
	s.Must(s.StopManager())
	s.Must(s.Client.Delete(s.Ctx, report))
	s.Must(s.StartManager())
	s.AwaitGone(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sandbox}})
	s.ExpectCleared(report)
	awaitState(s, probe, "Finished")
}

func detachAsManager(s *harness.Scene) {
	s.T.Helper()
	asManager := *s.Config
	asManager.Impersonate.UserName = harness.ManagerUser
	s.Must(install.Detach(s.Ctx, &asManager))
}

func TestUninstallingFreesASandboxThatIsHalfGone(t *testing.T) {
	s := scene(t, "half-gone")
	_, sandbox := awaitSandbox(s, s.Probe("half-gone", "probe", "{subscription: %s, parallel: 1}", sample))
	holdBystander(s, sandbox)
	s.Must(s.StopManager())
	defer func() { s.Must(s.StartManager()) }()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sandbox}}
	s.Must(s.Client.Delete(s.Ctx, namespace))
	// The manager's right to delete databases goes with the roles.
	s.Eventually(func() ([]rbacv1.Role, error) {
		var roles rbacv1.RoleList
		err := s.Client.List(s.Ctx, &roles, client.InNamespace(sandbox))
		return roles.Items, err
	}, harness.Patience).Should(BeEmpty())
	detachAsManager(s)
	s.AwaitGone(namespace)
}

func TestUninstallingInARunLeavesNothing(t *testing.T) {
	s := scene(t, "leaving")
	probe := s.Probe("leaving", "probe", "{subscription: %s, parallel: 1}", sample)
	report, sandbox := awaitSandbox(s, probe)
	held := []client.Object{holdBystander(s, sandbox), holdPart(s, sandbox)}
	s.Must(s.StopManager())
	defer func() { s.Must(s.StartManager()) }()
	service := s.Object("{apiVersion: v1, kind: Service, metadata: {namespace: leaving, name: db}, spec: {selector: {app: none}, ports: [{port: 1}]}}")
	s.Must(s.Client.Create(s.Ctx, service))
	s.Must(s.Reload(probe))
	probe.Status.Undo = &v1alpha1.ChaosUndo{Service: "db", Broken: map[string]string{"app": "none"}, Sound: map[string]string{"app": "db"}}
	s.Must(s.Client.Status().Update(s.Ctx, probe))
	detachAsManager(s)
	// The operator runs for a moment longer, and would put its finalizers back.
	putBack := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":["sample.reeve.dev/keep"]}}`))
	for _, object := range held {
		s.Expect(s.Client.Patch(s.Ctx, object, putBack)).To(MatchError(apierrors.IsNotFound, "is not found"))
	}

	s.AwaitGone(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sandbox}})
	expectEnded(s, report, v1alpha1.RunInterrupted)
	s.Must(s.Reload(service))
	s.Expect(service.Object["spec"]).To(HaveKeyWithValue("selector", HaveKeyWithValue("app", "db")))
	s.Expect(s.Program("kubectl", "get", "clusterroles,clusterrolebindings,secrets", "--all-namespaces", "--output=name")).NotTo(ContainSubstring(sandbox))
	s.Must(s.Client.Delete(s.Ctx, probe))
	s.AwaitGone(probe)
}
