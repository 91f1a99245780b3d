package v1alpha1

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Subscription gives a team its own copy of a blessed operator, confined to its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=reeve,shortName=rsub
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.package`
// +kubebuilder:printcolumn:name=Package,type=string,JSONPath=`.spec.package`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.installedVersion`
// +kubebuilder:printcolumn:name=Operator,type=string,JSONPath=`.status.operatorVersion`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Subscription struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SubscriptionSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status SubscriptionStatus `json:"status,omitzero"`
}

// DeletionPolicy says what deleting a Subscription does while the operator's databases exist.
// +kubebuilder:validation:Enum=WaitForDatabases;LeaveUnmanaged
type DeletionPolicy string

// The deletion policies.
const (
	// WaitForDatabases keeps the operator running until its custom resources are gone.
	WaitForDatabases DeletionPolicy = "WaitForDatabases"
	// LeaveUnmanaged removes the operator and leaves its custom resources without one.
	LeaveUnmanaged DeletionPolicy = "LeaveUnmanaged"
)

// SubscriptionSpec is what a team chooses.
// +kubebuilder:validation:XValidation:rule="!(has(self.version) && has(self.channel))",message="set version or channel, not both"
type SubscriptionSpec struct {
	// Package is a name from `reeve catalog`.
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: make another Subscription"
	Package string `json:"package"`

	// Catalog is needed only where two catalogs offer the package.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Catalog string `json:"catalog,omitempty"`

	// Version is an exact version or a range. With neither it nor Channel, the team follows the newest blessed version.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Version string `json:"version,omitempty"`

	// Channel is a range that the catalog names.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Channel string `json:"channel,omitempty"`

	// Values are chart values, within the catalog's allowedValuePaths.
	// +optional
	// +kubebuilder:validation:Type=object
	Values *apiextensionsv1.JSON `json:"values,omitempty"`

	// Approval is Automatic unless set. It governs every change after the first install.
	// +optional
	Approval Approval `json:"approval,omitempty"`

	// ApprovedPlan is the digest of the plan that may be carried out under Manual approval.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	ApprovedPlan string `json:"approvedPlan,omitempty"`

	// Scope Dedicated gives the team its own operator where the Catalog would have it share one.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == 'Dedicated'",message="can only be Dedicated: the Catalog decides whether there is a shared operator"
	Scope Scope `json:"scope,omitempty"`

	// Suspend stops Reeve from changing anything for this Subscription, short of its deletion.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// DeletionPolicy is WaitForDatabases unless set. It can be changed while a deletion waits.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// SubscriptionStatus is what runs for the team.
// +structType=atomic
type SubscriptionStatus struct {
	// ObservedGeneration is -1 at first, so that no tool takes an object that Reeve has not seen for a healthy one.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// InstalledVersion is the package's version. It advances only when an install or upgrade is complete.
	// +optional
	InstalledVersion string `json:"installedVersion,omitempty"`
	// OperatorVersion is the version of the program, the one that CVEs name.
	// +optional
	OperatorVersion string `json:"operatorVersion,omitempty"`
	// Scope says whether the team has its own operator or shares one.
	// +optional
	Scope Scope `json:"scope,omitempty"`
	// Resources are the namespaced kinds that the operator serves, as PLURAL.VERSION.GROUP.
	// +optional
	Resources []string `json:"resources,omitempty"`
	// Needs are the packages that the revision being worked on requires.
	// +optional
	Needs []Requirement `json:"needs,omitempty"`
	// Plan is the change that waits for approval.
	// +optional
	Plan *Plan `json:"plan,omitempty"`
	// +optional
	Trial *Trial `json:"trial,omitempty"`
	// History lists the latest revisions, newest first.
	// +optional
	History []HistoryEntry `json:"history,omitempty"`
	// Installed is the last revision that was completed.
	// +optional
	Installed *Revision `json:"installed,omitempty"`
	// Pending is a revision that takes several steps and is under way.
	// +optional
	Pending *PendingRevision `json:"pending,omitempty"`
	// Inventory lists the objects that Reeve keeps for this Subscription.
	// +optional
	Inventory []InventoryEntry `json:"inventory,omitempty"`
	// Withheld lists what the package asks for and the team does not get.
	// +optional
	Withheld []Withheld `json:"withheld,omitempty"`
	// WebhookServices are the Services that the API server calls. They must stay of type ClusterIP.
	// +optional
	WebhookServices []string `json:"webhookServices,omitempty"`
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Revision is one release with one set of values.
type Revision struct {
	// Number is Helm's .Release.Revision.
	Number  int32  `json:"number"`
	Catalog string `json:"catalog"`
	Version string `json:"version"`
	// Digest is the release's content.
	Digest string `json:"digest"`
	// Recipe is the digest of the admin's settings and the profile, which are stored in reeve-system.
	Recipe string `json:"recipe"`
	// Values are the team's.
	// +optional
	// +kubebuilder:validation:Type=object
	Values *apiextensionsv1.JSON `json:"values,omitempty"`
	// Inputs identifies all of these together with what the namespace demands of its pods.
	Inputs string `json:"inputs"`
	// Wish identifies the team's side of the choice. While it stays the same, a change is the Catalog's doing.
	// +optional
	Wish string `json:"wish,omitempty"`
	// +optional
	Requires []Requirement `json:"requires,omitempty"`
	// +optional
	Territory *Territory `json:"territory,omitempty"`
	// Schemas is the digest of the release's CRDs.
	// +optional
	Schemas string `json:"schemas,omitempty"`

	Attribution `json:",inline"`
}

// PendingRevision records progress, so that no step is lost or repeated after a restart.
type PendingRevision struct {
	Revision `json:",inline"`

	// HooksDone counts the Helm hooks that have finished, in the order in which they run.
	// +optional
	HooksDone int32 `json:"hooksDone,omitempty"`
	// HookFailure is set once a hook has failed. It is not run again for this revision.
	// +optional
	HookFailure string `json:"hookFailure,omitempty"`
	// Removing marks the run of the delete hooks.
	// +optional
	Removing bool `json:"removing,omitempty"`
}

// InventoryEntry is one applied object.
type InventoryEntry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	// +optional
	ClusterScoped bool `json:"clusterScoped,omitempty"`
	// Hook marks a Helm hook, which is neither repaired nor waited for afterwards.
	// +optional
	Hook bool `json:"hook,omitempty"`
	// Digest identifies what was applied.
	// +optional
	Digest string `json:"digest,omitempty"`
	// Fields identifies the fields that Reeve owned afterwards. Another's edit takes one away.
	// +optional
	Fields string `json:"fields,omitempty"`
}

// Withheld is an object, or a part of one, that would reach outside the team.
type Withheld struct {
	Kind string `json:"kind"`
	// Name is the one that the package gives.
	Name string `json:"name"`
	// Part is the rule or webhook that is withheld. Empty, it is the whole object.
	// +optional
	Part   string `json:"part,omitempty"`
	Reason string `json:"reason"`
}

// SubscriptionList is a list of Subscriptions.
//
// +kubebuilder:object:root=true
type SubscriptionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Subscription `json:"items"`
}

// Requires reports whether the installed revision, or the one being worked on, needs a package.
func (s *SubscriptionStatus) Requires(packageName string) bool {
	named := func(requirement Requirement) bool { return requirement.Package == packageName }
	return slices.ContainsFunc(s.Needs, named) || s.Installed != nil && slices.ContainsFunc(s.Installed.Requires, named)
}

// Revisions are the installed and the pending one, where there are such.
func (s *SubscriptionStatus) Revisions() []Revision {
	var revisions []Revision
	if s.Installed != nil {
		revisions = append(revisions, *s.Installed)
	}
	if s.Pending != nil {
		revisions = append(revisions, s.Pending.Revision)
	}
	return revisions
}
