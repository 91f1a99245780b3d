package bench

import (
	"context"
	"fmt"
	"testing"

	"reeve.dev/reeve/apis/v1alpha1"
)

func atBothSizes(b *testing.B, name string, run func(*testing.B, *reeve)) {
	for _, size := range []int{*manyTeams / 10, *manyTeams} {
		b.Run(fmt.Sprintf("%s/%d-teams", name, size), func(b *testing.B) { run(b, startReeve(newRig(b, pairs(b)[0], size), "")) })
	}
}

// BenchmarkDatabases upgrades teams that each have a database, which is checked and carried to the new schema while their operator is stopped.
func BenchmarkDatabases(b *testing.B) {
	upgrade := func(b *testing.B, c *reeve) {
		c.roll(0)
		sample := c.database(0)
		c.each(len(c.teams), clients, func(ctx context.Context, i int) error {
			database := sample.DeepCopy()
			database.SetNamespace(c.teams[i])
			return c.Client.Create(ctx, database)
		})
		c.requests("")
		defer c.profiling("databases", len(c.teams)/10)()
		cpu := c.cpu()
		took := timed(func() { c.roll(1) })
		requests := c.requests(c.agent())
		if testing.Verbose() {
			b.Log(tally(requests))
		}
		report(b, map[string]float64{
			"upgrade-s": took.Seconds(), "cpu-s": (c.cpu() - cpu).Seconds(), "requests/team": float64(len(requests)) / float64(len(c.teams)), "peak-MiB": c.manager.Usage().Peak,
		})
	}
	atBothSizes(b, "at-once", upgrade)
	atBothSizes(b, "ten-at-a-time", func(b *testing.B, c *reeve) {
		c.settings = func(entry *v1alpha1.CatalogPackage) { entry.Rollout = &v1alpha1.Rollout{MaxConcurrent: 10} }
		upgrade(b, c)
	})
}

// BenchmarkSharedOperator has one operator serve every team.
func BenchmarkSharedOperator(b *testing.B) {
	atBothSizes(b, "roll", func(b *testing.B, c *reeve) {
		c.settings = func(entry *v1alpha1.CatalogPackage) { entry.Scope = v1alpha1.ScopeCluster }
		_, figures := rollBoth(c.rig, c)
		report(b, figures)
	})
}
