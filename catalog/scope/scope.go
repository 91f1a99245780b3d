// Package scope confines a package's objects to one team's namespace, or hosts them for all teams, and says what it withheld.
package scope

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"reeve.dev/reeve/apis/v1alpha1"
)

// Boundary is one team's limits for one package.
type Boundary struct {
	Namespace string
	Package   string
	// Manager is Reeve's username.
	Manager string
	APIs    *APIs
	// Offline is set where no cluster can say what it serves. An unknown kind then counts as namespaced.
	Offline bool
	Profile v1alpha1.ProfileSettings
	Grants  []v1alpha1.Grant
	// Authority signs the certificates that the package needs.
	Authority *Authority
}

// Result is what a team gets.
type Result struct {
	Objects  []*unstructured.Unstructured
	Withheld []v1alpha1.Withheld
	// WebhookServices are the Services that the API server will call.
	WebhookServices []string
}

// confinement is the state of one call to Confine.
type confinement struct {
	Boundary
	Result

	// issued is set once the Authority has made a Secret.
	issued bool
}

// Confine takes over the objects, and changes them in place.
func (b Boundary) Confine(objects []*unstructured.Unstructured) (Result, error) {
	c := &confinement{Boundary: b}
	var access, webhooks, certificates []*unstructured.Unstructured
	for _, object := range objects {
		switch group := object.GroupVersionKind().Group; {
		case c.aimedElsewhere(object):
			c.withhold(object, "", fmt.Sprintf("it is for namespace %s", object.GetNamespace()))
		case group == rbacv1.GroupName:
			access = append(access, object)
		case group == admissionv1.GroupName && strings.HasSuffix(object.GetKind(), "WebhookConfiguration"):
			webhooks = append(webhooks, object)
		case group == certManagerGroup:
			certificates = append(certificates, object)
		default:
			if err := c.confinePlain(object); err != nil {
				return Result{}, err
			}
		}
	}
	if err := c.checkSomethingRuns(objects); err != nil {
		return Result{}, err
	}
	c.dropWithheldPriorities()
	if err := c.issueCertificates(certificates); err != nil {
		return Result{}, err
	}
	if err := c.confineAccess(access); err != nil {
		return Result{}, err
	}
	if err := c.confineWebhooks(webhooks); err != nil {
		return Result{}, err
	}
	return c.Result, nil
}

// AdminOnly reports whether the object gives rights or trust, or lies outside the namespace.
// A team's values must not shape such an object.
func (b Boundary) AdminOnly(object *unstructured.Unstructured) bool {
	group := object.GroupVersionKind().Group
	return group == rbacv1.GroupName || group == certManagerGroup || b.clusterScoped(object) || b.aimedElsewhere(object)
}

func (b Boundary) clusterScoped(object *unstructured.Unstructured) bool {
	namespaced, served := b.APIs.Namespaced(object.GroupVersionKind())
	return served && !namespaced
}

// aimedElsewhere is false for a cluster-scoped object, whose namespace the API server ignores.
func (b Boundary) aimedElsewhere(object *unstructured.Unstructured) bool {
	return object.GetNamespace() != "" && object.GetNamespace() != b.Namespace && !b.clusterScoped(object)
}

func (b Boundary) granted(grant v1alpha1.Grant) bool {
	return slices.Contains(b.Grants, grant)
}

func (c *confinement) confinePlain(object *unstructured.Unstructured) error {
	reason, err := c.reach(object)
	if err != nil {
		return err
	}
	if reason != "" {
		c.withhold(object, "", reason)
		return nil
	}
	if _, served := c.APIs.Namespaced(object.GroupVersionKind()); !served && !c.Offline {
		return unserved(object)
	}
	c.keep(object, c.Namespace)
	return nil
}

// checkSomethingRuns refuses a package that would be reported as installed with no operator in it.
func (c *confinement) checkSomethingRuns(given []*unstructured.Unstructured) error {
	first := slices.IndexFunc(given, runsForever)
	if first < 0 || slices.ContainsFunc(c.Objects, runsForever) {
		return nil
	}
	for _, withheld := range c.Withheld {
		if withheld.Kind == given[first].GetKind() && withheld.Name == given[first].GetName() {
			return fmt.Errorf("the operator cannot be confined to a namespace: change %s %s through values or a patch, since %s",
				withheld.Kind, withheld.Name, withheld.Reason)
		}
	}
	return errors.New("the operator cannot be confined to a namespace: all its workloads are withheld")
}

func (c *confinement) keep(object *unstructured.Unstructured, namespace string) {
	object.SetNamespace(namespace)
	// A manifest that was saved from a cluster has these, and they would fail its apply.
	object.SetResourceVersion("")
	object.SetUID("")
	object.SetManagedFields(nil)
	labels := table(table(object.Object, "metadata"), "labels")
	// Reeve acts on its own labels, so a chart may set none.
	maps.DeleteFunc(labels, func(key string, _ any) bool { return strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") })
	labels[v1alpha1.LabelManaged] = "true"
	labels[v1alpha1.LabelTeam] = c.Namespace
	labels[v1alpha1.LabelPackage] = c.Package
	c.Objects = append(c.Objects, object)
}

func (c *confinement) withhold(object *unstructured.Unstructured, part, reason string) {
	withheld := v1alpha1.Withheld{Kind: object.GetKind(), Name: object.GetName(), Part: part, Reason: reason}
	if !slices.Contains(c.Withheld, withheld) {
		c.Withheld = append(c.Withheld, withheld)
	}
}

// ClusterName is the name of a team's copy of a cluster-scoped object.
// The hash keeps apart what the dashes would not, such as team a-b with name c, and team a with name b-c.
func ClusterName(namespace, pkg, name string) string {
	const maxReadable = 200
	hash := sha256.Sum256([]byte(namespace + "/" + pkg + "/" + name))
	readable := "reeve-" + namespace + "-" + name
	return fmt.Sprintf("%s-%x", strings.TrimRight(readable[:min(len(readable), maxReadable)], ".-"), hash[:8])
}

func needsGrant(reason string, grant v1alpha1.Grant) string {
	return fmt.Sprintf("%s (an admin can allow it with grants: [%s])", reason, grant)
}

func unserved(object *unstructured.Unstructured) error {
	return fmt.Errorf("the cluster does not serve %s %s, which the package needs for %s: install that API, or turn the object off in the catalog's values or patches",
		object.GetAPIVersion(), object.GetKind(), object.GetName())
}
