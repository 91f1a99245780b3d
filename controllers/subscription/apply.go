package subscription

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/controllers/kube"
)

// Whoever edits an object again after so many repairs in so short a time, probably its operator, keeps those fields.
const (
	fightRounds = 3
	fightWindow = time.Minute
)

// applyAll applies what differs, prunes what the draft lacks, and leaves the inventory true.
func (r *run) applyAll(ctx context.Context, d *draft) error {
	inventory := make([]v1alpha1.InventoryEntry, 0, len(d.objects)+len(d.hooks))
	for _, object := range d.objects {
		entry, err := r.applyObject(ctx, d, object)
		if err != nil {
			r.notes.draft = nil
			return r.applyFailure(d, object, err)
		}
		inventory = append(inventory, entry)
	}
	for _, h := range d.hooks {
		inventory = append(inventory, h.InventoryEntry)
	}
	if d.mends {
		for _, entry := range r.status.Inventory {
			if !slices.ContainsFunc(inventory, func(other v1alpha1.InventoryEntry) bool { return keyOf(other) == keyOf(entry) }) {
				inventory = append(inventory, entry)
			}
		}
	}
	if err := r.prune(ctx, inventory, d.schemas); err != nil {
		return err
	}
	r.status.Inventory = inventory
	return nil
}

func (r *run) applyFailure(d *draft, object desired, err error) error {
	if _, halted := errors.AsType[*halt](err); halted {
		return err
	}
	// Some objects may be at the new revision by now, so it is no longer one that can simply be dropped.
	if installed := r.status.Installed; r.status.Pending == nil && (installed == nil || installed.Inputs != d.revision.Inputs) {
		r.status.Pending = &v1alpha1.PendingRevision{Revision: d.revision}
	}
	return fmt.Errorf("applying %s: %w", keyOf(object.InventoryEntry), err)
}

func (r *run) applyObject(ctx context.Context, d *draft, object desired) (v1alpha1.InventoryEntry, error) {
	entry, key := object.InventoryEntry, keyOf(object.InventoryEntry)
	recorded, _ := r.recorded(key)
	unchanged := recorded.Digest == entry.Digest
	var live client.Object
	if !d.absent[key] {
		expected := anyState
		if unchanged || d.mends {
			expected = asApplied(recorded)
		}
		var err error
		if live, err = r.observe(ctx, entry, expected); err != nil {
			return entry, err
		}
		if err := r.mayOverwrite(entry, live); err != nil {
			return entry, err
		}
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		return entry, r.underWay(d, "waiting for the old "+key.String()+" to go")
	}
	if d.mends && asApplied(recorded)(live) && r.isOurs(live) {
		return recorded, nil
	}
	if unchanged && live != nil && r.isOurs(live) && (asApplied(recorded)(live) || r.yields(key, live)) {
		entry.Fields = kube.OwnedFields(live)
		return entry, nil
	}

	manifest, err := manifestOver(object, live)
	if err != nil {
		return entry, err
	}
	applied := r.target(entry)
	err = r.clients.ApplyJSON(ctx, applied, manifest)
	if live != nil && r.needsReplacing(ctx, object, err) {
		if err = r.deleteObject(ctx, entry, live); err == nil {
			err = r.clients.ApplyJSON(ctx, applied, manifest)
		}
	}
	if err == nil && isCopy(live) {
		err = r.dispossess(ctx, applied)
	}
	if err != nil {
		return entry, err
	}
	delete(d.absent, key)
	delete(r.confirmed, key)
	entry.Fields = kube.OwnedFields(applied)
	if unchanged && r.status.Pending == nil && (live == nil || live.GetResourceVersion() != applied.ResourceVersion) && !kube.Scaled(applied) {
		kube.Record(r.recorder, r.subscription, corev1.EventTypeNormal, reasonRepaired, "Restored "+key.String())
	}
	return entry, nil
}

// yields counts a repair of an edited object, and reports whether to give up instead.
func (r *run) yields(key objectKey, live client.Object) bool {
	recorded, _ := r.recorded(key)
	if stopped(live) || live.GetAnnotations()[kube.AnnotationDigest] != recorded.Digest {
		return false
	}
	recent := slices.DeleteFunc(r.notes.repairs[key], func(at time.Time) bool { return time.Since(at) > fightWindow })
	if len(recent) < fightRounds {
		r.notes.repairs[key] = append(recent, time.Now())
		return false
	}
	delete(r.notes.repairs, key)
	kube.Record(r.recorder, r.subscription, corev1.EventTypeWarning, reasonYielded,
		"Something keeps changing "+key.String()+". Reeve leaves it those fields until the object is next applied.")
	return true
}

// manifestOver suits a manifest to what was found in its place, which may be nothing. It leaves a workload's replicas
// to an autoscaler that holds them, and starts a stopped one.
func manifestOver(object desired, live client.Object) ([]byte, error) {
	if live == nil {
		return object.asNew(), nil
	}
	if replicasOf(live) == nil || !kube.Scaled(live) {
		return object.manifest(), nil
	}
	workload, err := object.decode()
	if err != nil {
		return nil, err
	}
	if _, set, _ := unstructured.NestedFieldNoCopy(workload.Object, "spec", "replicas"); !stopped(live) {
		unstructured.RemoveNestedField(workload.Object, "spec", "replicas")
	} else if !set {
		if err := unstructured.SetNestedField(workload.Object, int64(1), "spec", "replicas"); err != nil {
			return nil, err
		}
	}
	return json.Marshal(workload.Object)
}

// needsReplacing reports whether an apply failed only because of the object that is there, in a kind that holds no data.
// An immutable field does that, and so does a default that the server filled in and the new manifest rules out.
func (r *run) needsReplacing(ctx context.Context, object desired, applyErr error) bool {
	replaceable := []string{"Deployment", "DaemonSet", "Job", "Pod", "Service", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret"}
	// An admission policy's refusal of an update is no invitation to go round it.
	if !apierrors.IsInvalid(applyErr) || !slices.Contains(replaceable, object.Kind) || strings.Contains(applyErr.Error(), "denied") {
		return false
	}
	fresh, err := object.decode()
	// The server finds the name taken only after it has validated the object.
	return err == nil && apierrors.IsAlreadyExists(r.clients.Create(ctx, fresh, client.DryRunAll))
}
