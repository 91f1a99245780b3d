package subscription

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	rbac "k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog/crd"
	crds "reeve.dev/reeve/controllers/crd"
	"reeve.dev/reeve/controllers/kube"
)

// planLines bounds each of a plan's lists of text, so that it fits in a status.
const planLines = 100

// plan runs all the checks of converge, and describes the change instead of making it.
func (r *run) plan(ctx context.Context, chosen choice) (*v1alpha1.Plan, error) {
	revision := chosen.revision
	plan := &v1alpha1.Plan{Digest: planDigest(revision), From: r.status.InstalledVersion, To: revision.Version, Requires: revision.Requires}
	if chosen.target != revision.Version {
		plan.Target = chosen.target
	}
	err := r.describe(ctx, revision, plan)
	if stop := haltOf(err); stop != nil && stop.stalled {
		plan.Refusal, err = kube.Shorten(stop.message, 4000), nil
	}
	for _, lines := range []*[]string{&plan.Permissions, &plan.Schemas} {
		if more := len(*lines) - planLines; more > 0 {
			*lines = append((*lines)[:planLines], fmt.Sprintf("and %d more", more))
		}
	}
	return plan, err
}

func (r *run) describe(ctx context.Context, revision v1alpha1.Revision, plan *v1alpha1.Plan) error {
	d, err := r.draftOf(ctx, revision)
	if err != nil {
		return err
	}
	plan.Objects = r.objectChanges(d)
	if plan.Permissions, err = r.newPermissions(ctx, d); err != nil {
		return err
	}
	var present *crds.Set
	if r.status.Installed != nil {
		if present, err = r.library.Load(ctx, r.status.Installed.Schemas); err != nil {
			return err
		}
	}
	if plan.Schemas, err = r.schemaChanges.Get(digestOf(present)+d.schemas.Digest, func() ([]string, error) {
		return describeSchemas(present, d.schemas)
	}); err != nil {
		return err
	}
	plan.Schemas = slices.Clone(plan.Schemas)
	if plan.From != "" && d.edition.release.OperatorVersion != r.status.OperatorVersion {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("The operator goes from %s to %s, and may restart the databases that it manages.",
			r.status.OperatorVersion, d.edition.release.OperatorVersion))
	}

	if err := r.check(ctx, d); err != nil {
		return err
	}
	verdict, err := r.schemas.Preview(ctx, r.team, crds.Wish{Schemas: d.schemas.Digest, Version: revision.Version})
	if verdict.State == crds.Refused {
		return stall(verdict.Reason, "%s", verdict.Message)
	}
	return err
}

func digestOf(set *crds.Set) string {
	if set == nil {
		return ""
	}
	return set.Digest
}

func (r *run) objectChanges(d *draft) []v1alpha1.ObjectChange {
	var changes []v1alpha1.ObjectChange
	note := func(action string, entry v1alpha1.InventoryEntry) {
		changes = append(changes, v1alpha1.ObjectChange{Action: action, Kind: entry.Kind, Name: entry.Name})
	}
	before, after := r.hooksFor(d)
	for _, h := range before {
		note("Run", h.InventoryEntry)
	}
	for _, object := range d.objects {
		if recorded, found := r.recorded(keyOf(object.InventoryEntry)); !found {
			note("Create", object.InventoryEntry)
		} else if recorded.Digest != object.Digest {
			note("Update", object.InventoryEntry)
		}
	}
	for _, entry := range r.status.Inventory {
		if !entry.Hook && !holdsData(entry, d.schemas) && !slices.ContainsFunc(d.objects, func(o desired) bool { return keyOf(o.InventoryEntry) == keyOf(entry) }) {
			note("Delete", entry)
		}
	}
	for _, h := range after {
		note("Run", h.InventoryEntry)
	}
	return changes
}

// newPermissions lists the rights that the draft's roles have and the present ones lack.
func (r *run) newPermissions(ctx context.Context, d *draft) ([]string, error) {
	present, wanted := map[string][]rbacv1.PolicyRule{}, map[string][]rbacv1.PolicyRule{}
	isRole := func(entry v1alpha1.InventoryEntry) bool {
		return kindOf(entry).Group == rbacv1.GroupName && strings.HasSuffix(entry.Kind, "Role")
	}
	for _, entry := range r.status.Inventory {
		if !isRole(entry) {
			continue
		}
		name := metav1.ObjectMeta{Namespace: r.target(entry).Namespace, Name: entry.Name}
		role, clusterRole := &rbacv1.Role{ObjectMeta: name}, &rbacv1.ClusterRole{ObjectMeta: name}
		if _, err := kube.Find(ctx, r.clients.Live, map[bool]client.Object{false: role, true: clusterRole}[entry.ClusterScoped]); err != nil {
			return nil, err
		}
		present[entry.Kind] = slices.Concat(present[entry.Kind], role.Rules, clusterRole.Rules)
	}
	for _, object := range d.all() {
		var role rbacv1.Role
		if !isRole(object.InventoryEntry) {
			continue
		} else if err := json.Unmarshal(object.manifest(), &role); err != nil {
			return nil, err
		}
		wanted[object.Kind] = append(wanted[object.Kind], role.Rules...)
	}
	return slices.Concat(gained(present["ClusterRole"], wanted["ClusterRole"], "cluster-wide"), gained(present["Role"], wanted["Role"], "in the namespace")), nil
}

func gained(present, wanted []rbacv1.PolicyRule, where string) []string {
	_, uncovered := rbac.Covers(present, wanted)
	verbs := map[string]sets.Set[string]{}
	for _, rule := range uncovered { // each has one verb, and one resource or URL
		subject := strings.TrimSuffix(strings.Join(slices.Concat(rule.NonResourceURLs, rule.Resources, rule.APIGroups), "."), ".")
		if len(rule.ResourceNames) > 0 {
			subject += " named " + rule.ResourceNames[0]
		}
		verbs[subject] = verbs[subject].Union(sets.New(rule.Verbs...))
	}
	var lines []string
	for _, subject := range sets.List(sets.KeySet(verbs)) {
		lines = append(lines, fmt.Sprintf("%s: %s (%s)", subject, strings.Join(sets.List(verbs[subject]), ", "), where))
	}
	return lines
}

func describeSchemas(present, next *crds.Set) ([]string, error) {
	var lines []string
	for _, name := range sets.List(sets.New(slices.Concat(present.Names(), next.Names())...)) {
		from, to := present.Get(name), next.Get(name)
		if from == nil || to == nil {
			lines = append(lines, name+map[bool]string{true: ": added", false: ": no longer served"}[from == nil])
			continue
		}
		changes, err := crd.Diff(from, to)
		if err != nil {
			return nil, err
		}
		harmless := 0
		for _, c := range changes {
			if !c.Breaking {
				harmless++
				continue
			}
			lines = append(lines, kube.Shorten(fmt.Sprintf("%s: %s %s -> %s", strings.Join(strings.Fields(name+" "+c.Version+" "+c.Path), " "),
				c.Aspect, cmp.Or(c.Old, "none"), cmp.Or(c.New, "none")), 300))
		}
		if harmless > 0 {
			lines = append(lines, fmt.Sprintf("%s: %d changes that break nothing", name, harmless))
		}
	}
	return lines, nil
}
