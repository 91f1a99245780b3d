---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: subscriptions.reeve.dev
spec:
  group: reeve.dev
  names:
    categories:
    - reeve
    kind: Subscription
    listKind: SubscriptionList
    plural: subscriptions
    shortNames:
    - rsub
    singular: subscription
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.package
      name: Package
      type: string
    - jsonPath: .status.installedVersion
      name: Version
      type: string
    - jsonPath: .status.operatorVersion
      name: Operator
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Subscription gives a team its own copy of a blessed operator,
          confined to its namespace.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: SubscriptionSpec is what a team chooses.
            properties:
              approval:
                description: Approval is Automatic unless set. It governs every change
                  after the first install.
                enum:
                - Automatic
                - Manual
                type: string
              approvedPlan:
                description: ApprovedPlan is the digest of the plan that may be carried
                  out under Manual approval.
                maxLength: 64
                type: string
              catalog:
                description: Catalog is needed only where two catalogs offer the package.
                maxLength: 253
                type: string
              channel:
                description: Channel is a range that the catalog names.
                maxLength: 63
                type: string
              deletionPolicy:
                description: DeletionPolicy is WaitForDatabases unless set. It can
                  be changed while a deletion waits.
                enum:
                - WaitForDatabases
                - LeaveUnmanaged
                type: string
              package:
                description: Package is a name from `reeve catalog`.
                maxLength: 53
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: 'cannot change: make another Subscription'
                  rule: self == oldSelf
              scope:
                description: Scope Dedicated gives the team its own operator where
                  the Catalog would have it share one.
                enum:
                - Dedicated
                - Cluster
                type: string
                x-kubernetes-validations:
                - message: 'can only be Dedicated: the Catalog decides whether there
                    is a shared operator'
                  rule: self == 'Dedicated'
              suspend:
                description: Suspend stops Reeve from changing anything for this Subscription,
                  short of its deletion.
                type: boolean
              values:
                description: Values are chart values, within the catalog's allowedValuePaths.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              version:
                description: Version is an exact version or a range. With neither
                  it nor Channel, the team follows the newest blessed version.
                maxLength: 256
                type: string
            required:
            - package
            type: object
            x-kubernetes-validations:
            - message: set version or channel, not both
              rule: '!(has(self.version) && has(self.channel))'
          status:
            default:
              observedGeneration: -1
            description: SubscriptionStatus is what runs for the team.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              history:
                description: History lists the latest revisions, newest first.
                items:
                  description: HistoryEntry is a revision whose objects Reeve went
                    on to apply.
                  properties:
                    approvedBy:
                      description: ApprovedBy approved the plan, under Manual approval.
                      type: string
                    cause:
                      description: Cause says what brought a revision about.
                      type: string
                    digest:
                      description: Digest is the release's content.
                      type: string
                    inputs:
                      description: Inputs identifies the revision. A member of a shared
                        operator has none.
                      type: string
                    number:
                      format: int32
                      type: integer
                    requestedBy:
                      description: RequestedBy wrote the spec. It is absent if that
                        was done while the manager was down.
                      type: string
                    rights:
                      description: Rights is the name under which the audit trail
                        keeps what the operator was granted.
                      type: string
                    time:
                      format: date-time
                      type: string
                    values:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    version:
                      type: string
                  required:
                  - number
                  - time
                  - version
                  type: object
                type: array
              installed:
                description: Installed is the last revision that was completed.
                properties:
                  approvedBy:
                    description: ApprovedBy approved the plan, under Manual approval.
                    type: string
                  catalog:
                    type: string
                  digest:
                    description: Digest is the release's content.
                    type: string
                  inputs:
                    description: Inputs identifies all of these together with what
                      the namespace demands of its pods.
                    type: string
                  number:
                    description: Number is Helm's .Release.Revision.
                    format: int32
                    type: integer
                  recipe:
                    description: Recipe is the digest of the admin's settings and
                      the profile, which are stored in reeve-system.
                    type: string
                  requestedBy:
                    description: RequestedBy wrote the spec. It is absent if that
                      was done while the manager was down.
                    type: string
                  requires:
                    items:
                      description: Requirement is one version's need for another package.
                      properties:
                        byAdmin:
                          description: ByAdmin is set if it comes from the Catalog's
                            dependencies, and not from the source.
                          type: boolean
                        package:
                          type: string
                        versions:
                          description: Versions is the range that will do, pre-releases
                            included. Absent, any version does.
                          type: string
                      required:
                      - package
                      type: object
                    type: array
                  schemas:
                    description: Schemas is the digest of the release's CRDs.
                    type: string
                  territory:
                    description: Territory is the namespaces that a shared operator
                      is confined to while some teams run their own.
                    properties:
                      excluded:
                        items:
                          type: string
                        type: array
                      served:
                        items:
                          type: string
                        type: array
                    required:
                    - excluded
                    type: object
                  values:
                    description: Values are the team's.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    type: string
                  wish:
                    description: Wish identifies the team's side of the choice. While
                      it stays the same, a change is the Catalog's doing.
                    type: string
                required:
                - catalog
                - digest
                - inputs
                - number
                - recipe
                - version
                type: object
              installedVersion:
                description: InstalledVersion is the package's version. It advances
                  only when an install or upgrade is complete.
                type: string
              inventory:
                description: Inventory lists the objects that Reeve keeps for this
                  Subscription.
                items:
                  description: InventoryEntry is one applied object.
                  properties:
                    apiVersion:
                      type: string
                    clusterScoped:
                      type: boolean
                    digest:
                      description: Digest identifies what was applied.
                      type: string
                    fields:
                      description: Fields identifies the fields that Reeve owned afterwards.
                        Another's edit takes one away.
                      type: string
                    hook:
                      description: Hook marks a Helm hook, which is neither repaired
                        nor waited for afterwards.
                      type: boolean
                    kind:
                      type: string
                    name:
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              needs:
                description: Needs are the packages that the revision being worked
                  on requires.
                items:
                  description: Requirement is one version's need for another package.
                  properties:
                    byAdmin:
                      description: ByAdmin is set if it comes from the Catalog's dependencies,
                        and not from the source.
                      type: boolean
                    package:
                      type: string
                    versions:
                      description: Versions is the range that will do, pre-releases
                        included. Absent, any version does.
                      type: string
                  required:
                  - package
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is -1 at first, so that no tool takes
                  an object that Reeve has not seen for a healthy one.
                format: int64
                type: integer
              operatorVersion:
                description: OperatorVersion is the version of the program, the one
                  that CVEs name.
                type: string
              pending:
                description: Pending is a revision that takes several steps and is
                  under way.
                properties:
                  approvedBy:
                    description: ApprovedBy approved the plan, under Manual approval.
                    type: string
                  catalog:
                    type: string
                  digest:
                    description: Digest is the release's content.
                    type: string
                  hookFailure:
                    description: HookFailure is set once a hook has failed. It is
                      not run again for this revision.
                    type: string
                  hooksDone:
                    description: HooksDone counts the Helm hooks that have finished,
                      in the order in which they run.
                    format: int32
                    type: integer
                  inputs:
                    description: Inputs identifies all of these together with what
                      the namespace demands of its pods.
                    type: string
                  number:
                    description: Number is Helm's .Release.Revision.
                    format: int32
                    type: integer
                  recipe:
                    description: Recipe is the digest of the admin's settings and
                      the profile, which are stored in reeve-system.
                    type: string
                  removing:
                    description: Removing marks the run of the delete hooks.
                    type: boolean
                  requestedBy:
                    description: RequestedBy wrote the spec. It is absent if that
                      was done while the manager was down.
                    type: string
                  requires:
                    items:
                      description: Requirement is one version's need for another package.
                      properties:
                        byAdmin:
                          description: ByAdmin is set if it comes from the Catalog's
                            dependencies, and not from the source.
                          type: boolean
                        package:
                          type: string
                        versions:
                          description: Versions is the range that will do, pre-releases
                            included. Absent, any version does.
                          type: string
                      required:
                      - package
                      type: object
                    type: array
                  schemas:
                    description: Schemas is the digest of the release's CRDs.
                    type: string
                  territory:
                    description: Territory is the namespaces that a shared operator
                      is confined to while some teams run their own.
                    properties:
                      excluded:
                        items:
                          type: string
                        type: array
                      served:
                        items:
                          type: string
                        type: array
                    required:
                    - excluded
                    type: object
                  values:
                    description: Values are the team's.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    type: string
                  wish:
                    description: Wish identifies the team's side of the choice. While
                      it stays the same, a change is the Catalog's doing.
                    type: string
                required:
                - catalog
                - digest
                - inputs
                - number
                - recipe
                - version
                type: object
              plan:
                description: Plan is the change that waits for approval.
                properties:
                  digest:
                    description: Digest identifies the release and all its settings.
                      It is the same whatever the team runs now.
                    type: string
                  from:
                    type: string
                  objects:
                    items:
                      description: ObjectChange is one step of a Plan.
                      properties:
                        action:
                          enum:
                          - Create
                          - Update
                          - Delete
                          - Run
                          type: string
                        kind:
                          type: string
                        name:
                          type: string
                      required:
                      - action
                      - kind
                      - name
                      type: object
                    type: array
                  permissions:
                    description: Permissions are the rights that the operator gains.
                    items:
                      type: string
                    type: array
                  refusal:
                    description: Refusal is why the change would be refused, such
                      as the team's objects that would break.
                    type: string
                  requires:
                    description: Requires are the packages that are installed first.
                    items:
                      description: Requirement is one version's need for another package.
                      properties:
                        byAdmin:
                          description: ByAdmin is set if it comes from the Catalog's
                            dependencies, and not from the source.
                          type: boolean
                        package:
                          type: string
                        versions:
                          description: Versions is the range that will do, pre-releases
                            included. Absent, any version does.
                          type: string
                      required:
                      - package
                      type: object
                    type: array
                  schemas:
                    description: Schemas are the changes to the team's CRDs that can
                      break an object, and a count of the others.
                    items:
                      type: string
                    type: array
                  target:
                    description: Target is the version that further steps lead to,
                      if To is not the last.
                    type: string
                  to:
                    type: string
                  warnings:
                    items:
                      type: string
                    type: array
                required:
                - digest
                - to
                type: object
              resources:
                description: Resources are the namespaced kinds that the operator
                  serves, as PLURAL.VERSION.GROUP.
                items:
                  type: string
                type: array
              scope:
                description: Scope says whether the team has its own operator or shares
                  one.
                enum:
                - Dedicated
                - Cluster
                type: string
              trial:
                description: Trial is an upgrade that has yet to regain the health
                  that was there before it.
                properties:
                  change:
                    type: string
                  databases:
                    description: Databases are the ones that were healthy.
                    items:
                      type: string
                    type: array
                  failure:
                    description: Failure is set once the time is up.
                    type: string
                  healthySince:
                    description: HealthySince is the start of the soak.
                    format: date-time
                    type: string
                  inWave:
                    description: InWave is set if the Catalog brought the upgrade
                      about, so that its failure halts the other teams.
                    type: boolean
                  inputs:
                    description: Inputs are those of the revision on trial, and Change
                      identifies its release and recipe.
                    type: string
                  previous:
                    description: Previous is the revision to return to.
                    properties:
                      approvedBy:
                        description: ApprovedBy approved the plan, under Manual approval.
                        type: string
                      catalog:
                        type: string
                      digest:
                        description: Digest is the release's content.
                        type: string
                      inputs:
                        description: Inputs identifies all of these together with
                          what the namespace demands of its pods.
                        type: string
                      number:
                        description: Number is Helm's .Release.Revision.
                        format: int32
                        type: integer
                      recipe:
                        description: Recipe is the digest of the admin's settings
                          and the profile, which are stored in reeve-system.
                        type: string
                      requestedBy:
                        description: RequestedBy wrote the spec. It is absent if that
                          was done while the manager was down.
                        type: string
                      requires:
                        items:
                          description: Requirement is one version's need for another
                            package.
                          properties:
                            byAdmin:
                              description: ByAdmin is set if it comes from the Catalog's
                                dependencies, and not from the source.
                              type: boolean
                            package:
                              type: string
                            versions:
                              description: Versions is the range that will do, pre-releases
                                included. Absent, any version does.
                              type: string
                          required:
                          - package
                          type: object
                        type: array
                      schemas:
                        description: Schemas is the digest of the release's CRDs.
                        type: string
                      territory:
                        description: Territory is the namespaces that a shared operator
                          is confined to while some teams run their own.
                        properties:
                          excluded:
                            items:
                              type: string
                            type: array
                          served:
                            items:
                              type: string
                            type: array
                        required:
                        - excluded
                        type: object
                      values:
                        description: Values are the team's.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        type: string
                      wish:
                        description: Wish identifies the team's side of the choice.
                          While it stays the same, a change is the Catalog's doing.
                        type: string
                    required:
                    - catalog
                    - digest
                    - inputs
                    - number
                    - recipe
                    - version
                    type: object
                  rolledBack:
                    description: RolledBack says that the team returns to Previous,
                      and that this revision is not tried again.
                    type: boolean
                  started:
                    format: date-time
                    type: string
                  target:
                    description: Target is the version that this upgrade is a step
                      towards.
                    type: string
                  wish:
                    description: Wish is the revision's. A failed change is tried
                      again only under another.
                    type: string
                required:
                - change
                - inputs
                - previous
                - started
                - target
                - wish
                type: object
              webhookServices:
                description: WebhookServices are the Services that the API server
                  calls. They must stay of type ClusterIP.
                items:
                  type: string
                type: array
              withheld:
                description: Withheld lists what the package asks for and the team
                  does not get.
                items:
                  description: Withheld is an object, or a part of one, that would
                    reach outside the team.
                  properties:
                    kind:
                      type: string
                    name:
                      description: Name is the one that the package gives.
                      type: string
                    part:
                      description: Part is the rule or webhook that is withheld. Empty,
                        it is the whole object.
                      type: string
                    reason:
                      type: string
                  required:
                  - kind
                  - name
                  - reason
                  type: object
                type: array
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.package
    served: true
    storage: true
    subresources:
      status: {}
