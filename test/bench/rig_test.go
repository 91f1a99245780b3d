// Package bench measures the built programs against a real control plane. Each benchmark runs once, whatever -benchtime says.
package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v4/pkg/chart/v2/util"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"reeve.dev/reeve/catalog/source"
	"reeve.dev/reeve/test/integration/harness"
	"reeve.dev/reeve/test/lab"
)

// clients is how many requests the benchmarks themselves have under way.
const clients = 8

// pair is a chart at the version that teams start from, and at the one that they go to.
type pair struct {
	name           string
	dirs, versions [2]string
}

func corpus(parts ...string) string {
	return filepath.Join(append([]string{os.Getenv("REEVE_CORPUS")}, parts...)...)
}

func haveCorpus() bool { return os.Getenv("REEVE_CORPUS") != "" }

// pairs are real charts if there is a corpus, and else the sample. The first is the one for single measures.
func pairs(b *testing.B) []pair {
	folders := [][3]string{{harness.ProjectFile("test", "operator", "chart"), "1.0.0", "2.0.0"}}
	if haveCorpus() {
		folders = [][3]string{
			{corpus("charts", "pxc-operator"), "1.17.0", "1.19.0"},
			{corpus("charts", "cloudnative-pg"), "0.26.1", "0.29.0"},
			{corpus("charts", "redis-operator"), "0.22.2", "0.25.0"},
			{corpus("charts", "altinity-clickhouse-operator"), "0.23.7", "0.24.5"},
			{corpus("charts", "postgres-operator"), "1.13.0", "1.15.1"},
			{corpus("charts", "mariadb-operator"), "25.10.4", "26.6.0"},
		}
	}
	var all []pair
	for _, folder := range folders {
		p := pair{versions: [2]string{folder[1], folder[2]}, dirs: [2]string{filepath.Join(folder[0], folder[1]), filepath.Join(folder[0], folder[2])}}
		metadata, err := util.LoadChartfile(filepath.Join(p.dirs[0], "Chart.yaml"))
		if err != nil {
			b.Fatal(err)
		}
		p.name = metadata.Name
		all = append(all, p)
	}
	return all
}

// rig is a fresh control plane without controllers, so that no pod is made, with a namespace for each team.
type rig struct {
	*harness.Scene

	chart pair
	teams []string
	// heard is how much of the audit log has been counted.
	heard int64
}

func newRig(b *testing.B, chart pair, teams int) *rig {
	r := &rig{Scene: harness.For(b, harness.Bare, lab.Options{Audit: true}).In(b), chart: chart}
	for _, dir := range chart.dirs {
		r.Must(r.Charts.Add(dir))
	}
	for i := range teams {
		r.teams = append(r.teams, fmt.Sprint("team-", i))
	}
	r.each(teams, clients, func(ctx context.Context, i int) error {
		return r.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.teams[i]}})
	})
	return r
}

// database is a sample for the first pair, at one of its versions. The corpus has none larger.
func (r *rig) database(step int) *unstructured.Unstructured {
	if !haveCorpus() {
		return r.Object("{apiVersion: sample.reeve.dev/v1, kind: Redis, metadata: {name: db}, spec: {}}")
	}
	content, err := os.ReadFile(corpus("samples", r.chart.name, r.chart.versions[step], "cr.yaml"))
	r.Must(err)
	objects, err := source.Documents(content)
	r.Must(err)
	return objects[0]
}

// in is the rig for a part of the benchmark that made it.
func (r *rig) in(b *testing.B) *rig {
	part := *r
	part.Scene = r.In(b)
	return &part
}

func (r *rig) each(count, atOnce int, do func(ctx context.Context, i int) error) {
	r.T.Helper()
	group, ctx := errgroup.WithContext(r.Ctx)
	group.SetLimit(atOnce)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	r.Must(group.Wait())
}

// requests returns "verb resource" for each request of a program since the last call, Leases aside.
func (r *rig) requests(agent string) []string {
	log, err := os.Open(r.AuditLog)
	r.Must(err)
	defer log.Close()
	_, err = log.Seek(r.heard, io.SeekStart)
	r.Must(err)
	var seen []string
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return seen
		}
		r.heard += int64(len(line))
		var event struct {
			Verb, UserAgent string
			ObjectRef       struct{ Resource string }
		}
		if r.Must(json.Unmarshal(line, &event)); strings.HasPrefix(event.UserAgent, agent) && event.ObjectRef.Resource != "leases" {
			seen = append(seen, event.Verb+" "+event.ObjectRef.Resource)
		}
	}
}

func tally(requests []string) map[string]int {
	counts := map[string]int{}
	for _, request := range requests {
		counts[request]++
	}
	return counts
}

func withVerbs(requests []string, verbs ...string) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(requests), func(request string) bool {
		verb, _, _ := strings.Cut(request, " ")
		return !slices.Contains(verbs, verb)
	})))
}

var writeVerbs = []string{"create", "update", "patch", "delete", "deletecollection"}

func (r *rig) serverCPU() time.Duration { return r.UsageOf(r.APIServer()).CPU }

func (r *rig) etcdMiB() float64 {
	info, err := os.Stat(filepath.Join(r.Dir, "etcd", "member", "snap", "db"))
	r.Must(err)
	return float64(info.Size()) / (1 << 20)
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// percentile is in milliseconds.
func percentile(samples []time.Duration, percent int) float64 {
	return slices.Sorted(slices.Values(samples))[(len(samples)-1)*percent/100].Seconds() * 1000
}

// report replaces the time per operation, which would count the setting up.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}
