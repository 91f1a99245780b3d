package bench

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog/source"
	"reeve.dev/reeve/install"
	"reeve.dev/reeve/test/integration/harness"
	"reeve.dev/reeve/test/lab"
)

// contender is one way to give every team a chart.
type contender interface {
	// roll brings every team to the first or the second version, and returns when all is stored and reported.
	roll(step int)
	// cpu is what its own programs have used so far.
	cpu() time.Duration
	// agent is how its requests begin their User-Agent.
	agent() string
}

// reeve is the manager with its default settings.
type reeve struct {
	*rig

	manager *harness.ManagerProcess
	// settings changes the Catalog's entry, if it is set.
	settings func(*v1alpha1.CatalogPackage)
}

func startReeve(r *rig, user string) *reeve {
	r.Must(install.Install(r.Ctx, r.Config, install.Options{Local: true}))
	if user != "" {
		r.letDoAnything(user) // no controller runs that would aggregate the manager's roles
	}
	c := &reeve{rig: r, manager: r.ManagerProcess(user)}
	c.manager.Start()
	return c
}

func (r *rig) letDoAnything(user string) {
	r.Must(r.Client.Create(r.Ctx, r.Object(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {generateName: bench-},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: %q}]}`, user)))
}

func (c *reeve) agent() string      { return "reeve-manager" }
func (c *reeve) cpu() time.Duration { return c.manager.Usage().CPU }

func (c *reeve) webhookCalls() float64 {
	return c.manager.Metric("controller_runtime_webhook_requests_total")
}

func (c *reeve) bless(versions string) {
	entry := c.Publish(c.chart.name)
	entry.Versions, entry.AllowedValuePaths = versions, []string{"resources"}
	if c.settings != nil {
		c.settings(&entry)
	}
	c.Bless(entry)
}

func (c *reeve) roll(step int) {
	version := c.chart.versions[step]
	c.bless("<=" + version)
	if step == 0 {
		c.each(len(c.teams), clients, func(ctx context.Context, i int) error {
			return c.Client.Create(ctx, &v1alpha1.Subscription{
				ObjectMeta: metav1.ObjectMeta{Namespace: c.teams[i], Name: c.chart.name}, Spec: v1alpha1.SubscriptionSpec{Package: c.chart.name, Version: "*"},
			})
		})
	}
	ctx, cancel := context.WithTimeout(c.Ctx, 3*harness.Patience)
	defer cancel()
	waiting := sets.New(c.teams...)
	_, err := watchtools.UntilWithSync(ctx, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := &v1alpha1.SubscriptionList{}
			return list, c.Client.List(ctx, list, &client.ListOptions{Raw: &options})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Client.Watch(ctx, &v1alpha1.SubscriptionList{}, &client.ListOptions{Raw: &options})
		},
	}, &v1alpha1.Subscription{}, nil, func(event watch.Event) (bool, error) {
		if s, ok := event.Object.(*v1alpha1.Subscription); ok && s.Status.InstalledVersion == version && meta.IsStatusConditionTrue(s.Status.Conditions, v1alpha1.ConditionInstalled) {
			waiting.Delete(s.Namespace)
		}
		return waiting.Len() == 0, nil
	})
	if err != nil {
		c.T.Fatalf("%d teams lack version %s: %v", waiting.Len(), version, err)
	}
}

// placeholder stands for the team in a chart that is rendered once for all.
const placeholder = "placeholder"

// rendered is a pair's objects, made before the clock starts.
type rendered struct {
	*rig

	crds, others [2][]*unstructured.Unstructured
}

func render(r *rig) rendered {
	all := rendered{rig: r}
	for step, dir := range r.chart.dirs {
		objects, err := source.Documents([]byte(r.Output(r.Program("helm", "template", placeholder, dir, "-n", placeholder, "--include-crds", "--no-hooks", "--kube-version=1.34.0"))))
		r.Must(err)
		isCRD := func(object *unstructured.Unstructured) bool { return object.GetKind() == "CustomResourceDefinition" }
		all.others[step] = slices.DeleteFunc(slices.Clone(objects), isCRD)
		all.crds[step] = slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool { return !isCRD(object) })
	}
	return all
}

func (r rendered) apply(ctx context.Context, object *unstructured.Unstructured, team string) error {
	manifest, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: team, Name: string(bytes.ReplaceAll([]byte(object.GetName()), []byte(placeholder), []byte(team))),
	}}
	target.SetGroupVersionKind(object.GroupVersionKind())
	patch := client.RawPatch(types.ApplyPatchType, bytes.ReplaceAll(manifest, []byte(placeholder), []byte(team)))
	return r.Client.Patch(ctx, target, patch, client.FieldOwner("bench"), client.ForceOwnership)
}

func (r rendered) applyCRDs(step int) {
	r.each(len(r.crds[step]), clients, func(ctx context.Context, i int) error { return r.apply(ctx, r.crds[step][i], "") })
}

// floor applies ready-made objects, and so shows what the API server alone costs.
type floor struct{ rendered }

func (c floor) agent() string      { return filepath.Base(os.Args[0]) }
func (c floor) cpu() time.Duration { return 0 }

func (c floor) roll(step int) {
	c.applyCRDs(step)
	c.each(len(c.teams), clients, func(ctx context.Context, i int) error {
		for _, object := range c.others[step] {
			if err := c.apply(ctx, object, c.teams[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// helm is the helm command, two at a time, with the CRDs applied for it once.
type helm struct {
	rendered

	used atomic.Int64
	// forTeams is each step's time without the CRDs.
	forTeams [2]time.Duration
}

func (c *helm) agent() string      { return "Helm" }
func (c *helm) cpu() time.Duration { return time.Duration(c.used.Load()) }

func (c *helm) roll(step int) {
	program, err := lab.Program(c.Ctx, "helm")
	c.Must(err)
	archive := filepath.Join(c.Charts.Dir, c.chart.name+"-"+c.chart.versions[step]+".tgz")
	c.applyCRDs(step)
	defer func(began time.Time) { c.forTeams[step] = time.Since(began) }(time.Now())
	c.each(len(c.teams), 2, func(ctx context.Context, i int) error {
		// A chart that has its CRDs among its templates can be installed only once with them.
		command := exec.CommandContext(ctx, program, "--kubeconfig="+c.Kubeconfig, "upgrade", "--install", "--skip-crds", "--no-hooks", "--take-ownership",
			"--set=crds.create=false", c.teams[i], archive, "-n", c.teams[i])
		if _, err := lab.Output(command); err != nil {
			return err
		}
		c.used.Add(int64(command.ProcessState.UserTime() + command.ProcessState.SystemTime()))
		return nil
	})
}
