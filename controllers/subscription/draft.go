package subscription

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog"
	"reeve.dev/reeve/controllers/crd"
	"reeve.dev/reeve/controllers/kube"
)

// draftLifetime bounds how long what was checked for a draft is taken to hold.
const draftLifetime = time.Minute

// draft is a revision rendered for the team. Making one changes nothing.
type draft struct {
	revision v1alpha1.Revision
	edition  *edition
	// schemas are the edition's, or for a host, those with its own conversion webhook.
	schemas *crd.Set
	made    time.Time

	objects         []desired
	hooks           []hook
	withheld        []v1alpha1.Withheld
	webhookServices []string
	// memory is to be stored before anything is applied. It is nil if that is done.
	memory *storedMemory
	// absent are the objects that did not exist when the draft was checked. It is nil until then.
	absent map[objectKey]bool
	// mends limits the draft to the objects that are damaged. A newer Reeve or API server may render
	// the same revision otherwise, and outside a wave that must restart nothing.
	mends bool
}

// objectKey identifies one of a team's objects, whatever its API version.
type objectKey struct {
	kind schema.GroupKind
	name string
}

func kindOf(entry v1alpha1.InventoryEntry) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(entry.APIVersion, entry.Kind)
}

func keyOf(entry v1alpha1.InventoryEntry) objectKey {
	return objectKey{kindOf(entry).GroupKind(), entry.Name}
}

func (k objectKey) String() string { return k.kind.Kind + " " + k.name }

func (r *run) target(entry v1alpha1.InventoryEntry) *metav1.PartialObjectMetadata {
	if entry.ClusterScoped {
		return kube.Metadata(kindOf(entry), "", entry.Name)
	}
	return kube.Metadata(kindOf(entry), r.team.Namespace, entry.Name)
}

// all lists the objects and the hooks.
func (d *draft) all() []desired {
	all := slices.Clone(d.objects)
	for _, h := range d.hooks {
		all = append(all, h.desired)
	}
	return all
}

// ownKind reports whether the package itself defines a kind.
func (d *draft) ownKind(kind schema.GroupKind) bool { return d.schemas.Defines(kind) }

// draftOf returns the draft that an earlier pass left, or renders one.
func (r *run) draftOf(ctx context.Context, revision v1alpha1.Revision) (*draft, error) {
	revision.Territory = r.territory
	if left := r.notes.draft; left != nil && left.revision.Inputs == revision.Inputs && r.inTerritory(left.revision) && time.Since(left.made) < draftLifetime {
		return left, nil
	}
	key := kube.Digest(r.subscription.UID, revision.Inputs, revision.Number)
	if r.drafted.key != key {
		d, err := r.render(ctx, key, revision)
		r.drafted = drafted{key, d, err}
	}
	return r.drafted.draft, r.drafted.err
}

// drafted is the outcome of one render.
type drafted struct {
	key   string
	draft *draft
	err   error
}

// mending returns the draft less what the inventory lacks, to be applied only where there is damage.
func (r *run) mending(d *draft) *draft {
	unknown := func(object desired) bool { _, recorded := r.recorded(keyOf(object.InventoryEntry)); return !recorded }
	limited := *d
	limited.mends, limited.webhookServices = true, r.status.WebhookServices
	limited.objects = slices.DeleteFunc(slices.Clone(d.objects), unknown)
	limited.hooks = slices.DeleteFunc(slices.Clone(d.hooks), func(h hook) bool { return unknown(h.desired) })
	return &limited
}

func (r *run) render(ctx context.Context, key string, revision v1alpha1.Revision) (*draft, error) {
	prepared, err := r.shelf.edition(ctx, r.team, revision)
	if err != nil {
		return nil, err
	}
	made, err := r.renders.get(ctx, r.team, key, prepared.pace, func() (rendered, error) {
		return r.build(ctx, prepared, revision)
	})
	if errors.Is(err, kube.ErrWorking) {
		return nil, moment(reasonResolving, "Rendering %s %s", r.team.Package, revision.Version)
	} else if err != nil {
		return nil, err
	}
	bundle, memory := made.bundle, made.memory

	d := &draft{revision: revision, edition: prepared, schemas: prepared.schemas, made: time.Now(), withheld: bundle.Withheld, webhookServices: bundle.WebhookServices}
	if bundle.CRDs != nil {
		if d.schemas, err = crd.NewSet(bundle.CRDs); err != nil {
			return nil, stall(reasonBrokenPackage, "%v", err)
		}
		r.library.Offer(d.schemas)
	}
	d.revision.Schemas = d.schemas.Digest
	if err := r.confineTo(revision.Territory, prepared.profile.WatchVariable, bundle.Objects); err != nil {
		return nil, err
	}
	if bundle.MemoryChanged {
		memory.Memory, d.memory = bundle.Memory, memory
	}
	for _, object := range bundle.Objects {
		wanted, err := desire(object)
		if err != nil {
			return nil, err
		}
		d.objects = append(d.objects, wanted)
	}
	for _, h := range bundle.Hooks {
		if !slices.ContainsFunc(h.Events, func(event string) bool { return slices.Contains(hookEvents, event) }) {
			continue
		}
		wanted, err := desire(h.Object)
		if err != nil {
			return nil, err
		}
		wanted.Hook, wanted.Digest = true, ""
		d.hooks = append(d.hooks, hook{desired: wanted, events: h.Events, deletePolicies: h.DeletePolicies})
	}
	return d, nil
}

// build may outlast the pass, so it reads only what look left, and changes nothing.
func (r *run) build(ctx context.Context, prepared *edition, revision v1alpha1.Revision) (rendered, error) {
	cluster, err := r.shelf.cluster()
	if err != nil {
		return rendered{}, err
	}
	memory, err := r.readMemory(ctx)
	if err != nil {
		return rendered{}, err
	}
	team := catalog.Team{
		Namespace: r.team.Namespace, Revision: int(revision.Number), Memory: memory.Memory,
		PodSecurity: r.demands.podSecurity, Quotas: r.demands.quotas, LimitRanges: r.demands.limits,
		Lookup: func(apiVersion, kind, name string) (map[string]any, error) {
			return r.lookup(ctx, apiVersion, kind, name)
		},
	}
	if revision.Values != nil {
		team.Values = revision.Values.Raw
	}
	bundle, err := prepared.blueprint.Build(team, cluster)
	if _, failedRequest := errors.AsType[*catalog.LookupError](err); err == nil || failedRequest {
		return rendered{bundle, memory}, err
	}
	if _, teamsFault := errors.AsType[*catalog.ValuesError](err); teamsFault {
		return rendered{}, stall(reasonValues, "%v", err)
	}
	return rendered{}, stall(reasonBrokenPackage, "%v", err)
}

func (r *run) lookup(ctx context.Context, apiVersion, kind, name string) (map[string]any, error) {
	if name == "" {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind+"List"))
		err := r.clients.Live.List(ctx, list, client.InNamespace(r.team.Namespace))
		return list.UnstructuredContent(), err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind))
	err := r.clients.Live.Get(ctx, client.ObjectKey{Namespace: r.team.Namespace, Name: name}, object)
	return object.Object, err
}
