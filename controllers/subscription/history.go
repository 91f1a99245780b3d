package subscription

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/controllers/audit"
)

// historyLength is how many revisions the status lists.
const historyLength = 10

// historyAfter is the history with a draft at its head. The audit trail takes its records from there.
func (r *run) historyAfter(ctx context.Context, d *draft) ([]v1alpha1.HistoryEntry, error) {
	history := r.status.History
	if len(history) > 0 && history[0].Inputs == d.revision.Inputs {
		return history, nil
	}
	entry, err := r.entryFor(ctx, d)
	if err != nil {
		return history, err
	}
	return historyWith(history, entry), nil
}

// entryFor stores the rights that the entry names.
func (r *run) entryFor(ctx context.Context, d *draft) (v1alpha1.HistoryEntry, error) {
	var grants [][]byte
	for _, object := range d.all() {
		if kindOf(object.InventoryEntry).Group == rbacv1.GroupName {
			grants = append(grants, object.manifest())
		}
	}
	rights, err := r.trail.KeepRights(ctx, r.team.Namespace, grants)
	revision := d.revision
	entry := v1alpha1.HistoryEntry{
		Number: revision.Number, Version: revision.Version, Values: revision.Values, Digest: revision.Digest, Inputs: revision.Inputs, Rights: rights,
		Cause: v1alpha1.CauseSubscription, Attribution: revision.Attribution,
	}
	if installed := r.status.Installed; r.returning {
		entry.Cause, entry.Attribution = v1alpha1.CauseRollback, v1alpha1.Attribution{}
	} else if installed != nil && installed.Inputs == revision.Inputs {
		entry.Cause = v1alpha1.CauseRollback // from a revision that never finished
	} else if installed != nil && installed.Wish == revision.Wish {
		entry.Cause = v1alpha1.CauseCatalog
	}
	return entry, err
}

// noteMembership enters each revision of the shared operator that serves a member.
func (r *run) noteMembership(host *v1alpha1.Subscription) {
	r.announce(host.Status.InstalledVersion)
	entry := v1alpha1.HistoryEntry{
		Number: 1, Version: host.Status.InstalledVersion, Digest: host.Status.Installed.Digest,
		Cause: v1alpha1.CauseSubscription, Attribution: audit.AttributionOf(r.subscription, ""),
	}
	if len(host.Status.History) > 0 {
		entry.Rights = host.Status.History[0].Rights
	}
	if history := r.status.History; len(history) > 0 && history[0].Digest == entry.Digest && history[0].Rights == entry.Rights {
		return
	}
	if r.settled() {
		entry.Cause = v1alpha1.CauseCatalog
	}
	r.status.History = historyWith(r.status.History, entry)
}

func historyWith(history []v1alpha1.HistoryEntry, entry v1alpha1.HistoryEntry) []v1alpha1.HistoryEntry {
	if entry.Time = metav1.Now(); len(history) > 0 {
		entry.Number = history[0].Number + 1 // a rollback renders under its old number
	}
	return append([]v1alpha1.HistoryEntry{entry}, history[:min(len(history), historyLength-1)]...)
}
