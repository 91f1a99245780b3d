package bench

import (
	"errors"
	"flag"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
)

var writes = flag.Int("writes", 2000, "how many writes of each sort the webhooks are timed on")

// BenchmarkWebhooks times a team's writes of a large object beside a team at another version. They take turns with the
// same writes in Reeve's own namespace, where no webhook is called, or two idle ones, so that all meet the same noise.
func BenchmarkWebhooks(b *testing.B) {
	c := startReeve(newRig(b, pairs(b)[0], 2), "")
	c.bless("")
	c.Install(c.teams[0], c.chart.name, c.chart.versions[1])
	c.Install(c.teams[1], c.chart.name, c.chart.versions[0])
	object, field, statusField := c.database(1), "image", "primary"
	if haveCorpus() {
		field, statusField = "secretsName", "host"
	}
	unguarded := object.DeepCopy()
	object.SetNamespace(c.teams[0])
	unguarded.SetNamespace(v1alpha1.SystemNamespace)
	idle, idleCalls := unguarded.DeepCopy(), c.idleWebhooks(object.GroupVersionKind().Group)
	idle.SetName("idle")
	idle.SetLabels(map[string]string{labelIdle: ""})
	calls := c.webhookCalls()
	c.Must(c.Client.Create(c.Ctx, unguarded))
	c.Must(c.Client.Create(c.Ctx, idle))
	c.Expect(c.webhookCalls()).To(Equal(calls))
	c.Must(c.Client.Create(c.Ctx, object))
	c.Expect(c.webhookCalls()).To(BeNumerically(">", calls), "the two versions' schemas are alike")

	defer c.profiling("webhooks", 20)()
	measure := func(name string, write func(object *unstructured.Unstructured, value string) error) {
		b.Run(name, func(b *testing.B) {
			var with, without, withIdle []time.Duration
			calls, cpu := c.webhookCalls(), c.cpu()
			idleCalls.Store(0)
			for i := range *writes {
				with = append(with, timed(func() { c.Must(write(object, fmt.Sprint("a", i))) }))
				without = append(without, timed(func() { c.Must(write(unguarded, fmt.Sprint("a", i))) }))
				withIdle = append(withIdle, timed(func() { c.Must(write(idle, fmt.Sprint("a", i))) }))
			}
			report(b, map[string]float64{
				"p50-ms": percentile(with, 50), "p99-ms": percentile(with, 99), "unguarded-p50-ms": percentile(without, 50), "unguarded-p99-ms": percentile(without, 99),
				"idle-p50-ms": percentile(withIdle, 50), "idle-p99-ms": percentile(withIdle, 99), "idle-calls/write": float64(idleCalls.Load()) / float64(*writes),
				"manager-cpu-ms/write": (c.cpu() - cpu).Seconds() * 1000 / float64(*writes), "calls/write": (c.webhookCalls() - calls) / float64(*writes),
			})
		})
	}
	measure("spec", func(object *unstructured.Unstructured, value string) error {
		return errors.Join(unstructured.SetNestedField(object.Object, value, "spec", field), c.Client.Update(c.Ctx, object))
	})
	measure("status", func(object *unstructured.Unstructured, value string) error {
		return c.Client.Status().Patch(c.Ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{%q:%q}}`, statusField, value)))
	})
}
