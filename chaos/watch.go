package chaos

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	runtimecache "sigs.k8s.io/controller-runtime/pkg/cache"

	"reeve.dev/reeve/chaos/sandbox"
)

const (
	kindPod     = "Pod"
	kindClaim   = "PersistentVolumeClaim"
	kindService = "Service"
	kindLease   = "Lease"
	kindJob     = "Job"
)

// builtIn are the kinds that the manager may watch anywhere.
var builtIn = func() map[string]schema.GroupVersionResource {
	kinds := sandbox.PartKinds()
	kinds[kindLease] = schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}
	return kinds
}()

// watch follows some kinds, and keeps their changes until they are taken.
type watch struct {
	mu      sync.Mutex
	objects map[types.UID]*object
	changes []change
	// matters picks the objects whose changes are kept. While it is nil, none is.
	matters func(*object) bool
	// held is the size of the changes, as JSON. Once past heldLimit it stays there.
	held int
}

// heldLimit keeps a busy namespace from filling the manager's memory.
const heldLimit = 32 << 20

// keep starts to keep changes.
func (w *watch) keep(matters func(*object) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.matters = matters
}

func (w *watch) note(c change) {
	// A Lease is renewed for as long as all is well.
	if w.matters != nil && w.held <= heldLimit && c.object().GetKind() != kindLease && w.matters(c.object()) {
		encoded, _ := c.object().MarshalJSON() // it came from JSON
		w.changes, w.held = append(w.changes, c), w.held+len(encoded)
	}
}

func (w *watch) overflowed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.held > heldLimit
}

func newWatch() *watch { return &watch{objects: map[types.UID]*object{}} }

// start follows some resources until the context ends. The function that it returns names those that are not known yet.
func (w *watch) start(ctx context.Context, cluster dynamic.Interface, namespace string, resources []schema.GroupVersionResource) (func() []string, error) {
	var synced []cache.InformerSynced
	for _, resource := range resources {
		informer := dynamicinformer.NewFilteredDynamicInformer(cluster, resource, namespace, 0, nil, nil).Informer()
		if err := informer.SetTransform(runtimecache.TransformStripManagedFields()); err != nil {
			return nil, err
		}
		registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: w.put, DeleteFunc: w.remove,
			UpdateFunc: func(old, item any) {
				// After a broken watch, a successor arrives as an update.
				if objectOf(old).GetUID() != objectOf(item).GetUID() {
					w.remove(old)
				}
				w.put(item)
			},
		})
		if err != nil {
			return nil, err
		}
		synced = append(synced, registration.HasSynced)
		go informer.RunWithContext(ctx)
	}
	return func() (unknown []string) {
		for i, done := range synced {
			unknown = append(unknown, unless(done(), "the manager cannot watch %s in namespace %s", resources[i].GroupResource(), namespace)...)
		}
		return unknown
	}, nil
}

func objectOf(item any) *unstructured.Unstructured {
	if missed, isMissed := item.(cache.DeletedFinalStateUnknown); isMissed {
		item = missed.Obj
	}
	content, _ := item.(*unstructured.Unstructured)
	return content
}

func (w *watch) put(item any) {
	after := &object{Unstructured: objectOf(item)}
	if after.GetKind() == kindPod {
		after.pod = &corev1.Pod{}
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(after.Object, after.pod) // the API server sent it as a pod
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.objects[after.GetUID()]
	if w.objects[after.GetUID()] = after; before == nil || before.GetResourceVersion() != after.GetResourceVersion() {
		w.note(change{time.Now(), before, after})
	}
}

func (w *watch) remove(item any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if before := w.objects[objectOf(item).GetUID()]; before != nil {
		delete(w.objects, before.GetUID())
		w.note(change{time.Now(), before, nil})
	}
}

// where lists the objects that meet a condition, in the order of their kinds and names.
func (w *watch) where(meets func(*object) bool) []*object {
	w.mu.Lock()
	all := slices.Collect(maps.Values(w.objects))
	w.mu.Unlock()
	all = slices.DeleteFunc(all, func(o *object) bool { return !meets(o) })
	slices.SortFunc(all, func(a, b *object) int { return strings.Compare(a.String(), b.String()) })
	return all
}

// current is an object's present state, or nil once it is gone.
func (w *watch) current(o *object) *object {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.objects[o.GetUID()]
}

func (w *watch) named(kind, name string) *object {
	if found := w.where(func(o *object) bool { return o.GetName() == name && o.GetKind() == kind }); len(found) > 0 {
		return found[0]
	}
	return nil
}

// recent are the changes that have not been taken.
func (w *watch) recent() []change {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clip(w.changes)
}

// take forgets the recent changes, and returns them.
func (w *watch) take() []change {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.changes
	if w.changes = nil; w.held <= heldLimit {
		w.held = 0
	}
	return taken
}
