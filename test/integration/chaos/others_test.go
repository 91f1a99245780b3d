package chaos

import (
	"testing"

	. "github.com/onsi/gomega"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/test/integration/harness"
)

func TestALiveRunMakesWayForAnUpgrade(t *testing.T) {
	s := scene(t)
	// Each version has its own image: a Deployment that kept its pod would count as available for a moment, and end the trial.
	chart := func(version string) harness.Files {
		return harness.Sample(t, "moving", "2.0.0").Replacing(t, "\nversion: 2.0.0", "\nversion: "+version).Replacing(t, "appVersion: ", "appVersion: "+version+" # ")
	}
	s.Bless(s.Publish("moving", chart("2.0.0"), chart("2.1.0").Replacing(t, "  replicas: 1\n", "  replicas: 1\n  minReadySeconds: 500\n"), chart("2.2.0")))
	profile := s.SampleProfile()
	profile.Name, profile.Spec.Databases[0].Group = "moving", "moving.test"
	s.Must(s.Client.Create(s.Ctx, profile))
	subscription := s.Subscribe("moving", "moving", "2.0.0")
	s.AwaitReady(subscription, "2.0.0")
	s.Must(s.Client.Create(s.Ctx, s.Object("{apiVersion: moving.test/v1, kind: Redis, metadata: {namespace: moving, name: db}, spec: {}}")))
	const spec = "{subscription: moving, live: {name: db}}"
	report := s.AwaitRun(s.Probe("moving", "first", spec))

	s.Edit(subscription, func() { subscription.Spec.Version = "2.1.0" })
	expectEnded(s, report, v1alpha1.RunAborted)
	s.Expect(report.Status.Message).To(Equal("Aborted: the operator is being upgraded"))
	second := s.Probe("moving", "second", spec)
	s.Expect(awaitState(s, second, "Queued")).To(ContainSubstring("upgrade"))

	s.Edit(subscription, func() { subscription.Spec.Version = "2.2.0" })
	report = s.AwaitRun(second)
	s.Must(s.Client.Delete(s.Ctx, second))
	s.AwaitGone(report)
}

func TestATeamsProbeSparesTheSharedOperatorOfADependency(t *testing.T) {
	s := scene(t)
	needed, needing := s.PublishSample("needed"), s.PublishSample("needing")
	needed.Scope, needing.Dependencies = v1alpha1.ScopeCluster, []v1alpha1.Dependency{{Package: "needed"}}
	s.Must(s.Client.Create(s.Ctx, s.Object("{apiVersion: reeve.dev/v1alpha1, kind: OperatorProfile, metadata: {name: needed}, spec: {watchVariable: WATCHED}}")))
	s.Bless(needed, needing)
	s.AwaitReady(s.Subscribe("sharing", "needed", ""), "2.0.0")
	s.AwaitReady(s.Subscribe("apart", "needed", "", func(spec *v1alpha1.SubscriptionSpec) { spec.Scope = v1alpha1.ScopeDedicated }), "2.0.0")
	s.AwaitReady(s.Subscribe("sharing", "needing", ""), "2.0.0")
	s.Expect(awaitState(s, s.Probe("sharing", "probe", "{subscription: needing}"), "Invalid")).To(ContainSubstring("restart the operator of needed"))
}
