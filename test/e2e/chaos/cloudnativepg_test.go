//go:build e2e && cloudnativepg

package chaos

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/test/lab/image"
)

func init() { recipes = []image.Recipe{image.CloudNativePG} }

// BenchmarkCloudNativePG times whole suites. The verdict is CloudNativePG's, but every trial must come to one.
func BenchmarkCloudNativePG(b *testing.B) {
	if os.Getenv("REEVE_CORPUS") == "" {
		b.Fatal("REEVE_CORPUS must name the folder that holds CloudNativePG's charts")
	}
	s := world.In(b)
	for _, version := range []string{"0.26.1", "0.29.0"} {
		s.Must(s.Charts.Add(filepath.Join(os.Getenv("REEVE_CORPUS"), "charts", "cloudnative-pg", version)))
	}
	s.Bless(s.Publish("cloudnative-pg"))
	for _, suite := range []string{"default", "sweep"} {
		b.Run(suite, func(b *testing.B) {
			s := world.In(b)
			status := outcome(s, s.Probe(v1alpha1.SystemNamespace, suite,
				"{package: cloudnative-pg, seed: 1, sweep: %t, sample: {spec: {imageName: %q}}}", suite == "sweep", image.PostgreSQLName)).Status
			s.Expect(status.Reason).To(Equal(v1alpha1.RunCompleted))
			s.Expect(status.Results).To(And(HaveLen(int(status.Planned)), Not(ContainElement(HaveField("Verdict", v1alpha1.VerdictInconclusive)))))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(status.FinishedAt.Sub(status.StartedAt.Time).Minutes(), "min")
			b.ReportMetric(float64(status.Planned), "trials")
		})
	}
}
