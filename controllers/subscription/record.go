package subscription

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/controllers/kube"
)

// record is the part of a status that cannot be worked out again. Backups drop status, and keep Secrets.
type record struct {
	Holder types.UID                   `json:"holder"`
	Status v1alpha1.SubscriptionStatus `json:"status"`
	// Beside are the objects without which the Subscription would come to another decision.
	Beside []reference `json:"beside,omitempty"`
}

// reference names one of Reeve's objects, a ResourceQuota or a LimitRange.
type reference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (ref reference) String() string {
	if ref.Namespace == "" {
		return ref.Kind + " " + ref.Name
	}
	return ref.Kind + " " + ref.Namespace + "/" + ref.Name
}

// digest leaves out the history, whose times are those of the writing.
func (c record) digest() string {
	c.Status.History = nil
	return kube.Digest(c)
}

// recordNow describes the Subscription as it is, or with a draft as it is about to be.
func (r *run) recordNow(ctx context.Context, next *draft) (record, error) {
	status := v1alpha1.SubscriptionStatus{
		Scope: r.status.Scope, InstalledVersion: r.status.InstalledVersion, OperatorVersion: r.status.OperatorVersion,
		Installed: r.status.Installed, Needs: r.status.Needs, History: r.status.History,
	}
	if trial := r.status.Trial; trial != nil && trial.Failure != "" {
		status.Trial = trial
	}
	if next != nil {
		known := status.Installed != nil && status.Installed.Inputs == next.revision.Inputs
		if before, after := r.hooksFor(next); !known && len(before)+len(after) > 0 {
			status.Pending = &v1alpha1.PendingRevision{Revision: next.revision}
		} else {
			// With no hook to run, applying it again is all that is left to do, so one write serves for the start and the end.
			var err error
			if status.History, err = r.historyAfter(ctx, next); err != nil {
				return record{}, err
			}
			status.Installed, status.InstalledVersion, status.OperatorVersion = &next.revision, next.revision.Version, next.edition.release.OperatorVersion
		}
	}
	beside, err := r.beside(ctx, status.InstalledVersion != "" || status.Pending != nil)
	return record{Holder: r.subscription.UID, Status: status, Beside: beside}, err
}

func (r *run) beside(ctx context.Context, served bool) ([]reference, error) {
	if !served {
		return nil, nil
	}
	all := []reference{{Kind: "SchemaLedger", Name: r.team.Package}}
	if r.entry.Catalog != nil {
		all = append(all, reference{Kind: "Catalog", Name: r.entry.Catalog.Name})
	}
	if r.customProfile != "" {
		all = append(all, reference{Kind: "OperatorProfile", Name: r.customProfile})
	}
	for i := range r.demands.quotas {
		all = append(all, reference{"ResourceQuota", r.team.Namespace, r.demands.quotas[i].Name})
	}
	for i := range r.demands.limits {
		all = append(all, reference{"LimitRange", r.team.Namespace, r.demands.limits[i].Name})
	}
	kin, err := r.kin(ctx)
	for i := range kin {
		if kin[i].Status.Scope != "" {
			all = append(all, reference{subscriptionKind.Kind, kin[i].Namespace, kin[i].Name})
		}
	}
	slices.SortFunc(all, func(a, b reference) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all, err
}

// kin are the Subscriptions that this one would make, or go without: its dependencies and dependents, and its host or members.
func (r *run) kin(ctx context.Context) ([]v1alpha1.Subscription, error) {
	if r.hosts() {
		subscribers, err := r.subscribers(ctx)
		return slices.DeleteFunc(subscribers, func(s v1alpha1.Subscription) bool { return len(s.Finalizers) == 0 }), err
	}
	kin := slices.DeleteFunc(slices.Clone(r.neighbours), func(s v1alpha1.Subscription) bool {
		return len(s.Finalizers) == 0 || !s.Status.Requires(r.team.Package) && !r.subscription.Status.Requires(s.Spec.Package)
	})
	host, err := r.findHost(ctx)
	if host != nil && r.status.Scope == v1alpha1.ScopeCluster {
		kin = append(kin, *host)
	}
	return kin, err
}

// keepRecord brings the record up to date after a pass that came to a decision, and began nothing.
func (r *run) keepRecord(ctx context.Context, outcome error) error {
	stop := haltOf(outcome)
	undecided := outcome != nil && (stop == nil || stop.reason == reasonResolving || stop.reason == reasonRestoring)
	if undecided || r.remembered || r.status.Pending != nil || r.subscription.DeletionTimestamp != nil ||
		!slices.Contains(r.subscription.Finalizers, v1alpha1.Finalizer) {
		return nil
	}
	// A record that ran ahead of the status would be taken back by the next manager, and written anew.
	if r.status.InstalledVersion != r.stored.InstalledVersion {
		if outcome == nil && r.settled() { // then this write is the pass's only one
			if err := r.setInstalled(ctx); err != nil {
				return err
			}
		}
		if err := r.saveStatus(ctx); err != nil {
			return err
		}
	}
	return r.writeRecord(ctx, nil, nil)
}

// writeRecord records the Subscription as recordNow does with next, together with the memory of generated.
func (r *run) writeRecord(ctx context.Context, next, generated *draft) error {
	now, err := r.recordNow(ctx, next)
	if err != nil {
		return err
	}
	return r.remember(ctx, now, generated)
}
