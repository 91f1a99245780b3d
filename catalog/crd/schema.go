package crd

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Schema treats objects as an API server that holds only its definition would. It is safe for concurrent use.
type Schema struct {
	*Definition

	versions map[string]func() (*version, error)
}

// version is one API version of a Schema, compiled.
type version struct {
	kind       schema.GroupVersionKind
	structural *structuralschema.Structural
	hasStatus  bool
	// transitions says that some rule may compare an object with its earlier state.
	transitions bool
	scale       *apiextensions.CustomResourceSubresourceScale
	strategy    interface {
		Validate(ctx context.Context, obj runtime.Object) field.ErrorList
		ValidateUpdate(ctx context.Context, obj, old runtime.Object) field.ErrorList
	}
	tracking func() (*tracking, error)
}

// NotServedError is the answer to a request for an API version or a subresource that the definition lacks.
type NotServedError struct {
	What   string
	Served []string
}

func (e *NotServedError) Error() string {
	return fmt.Sprintf("%s is not served by this namespace's operator version, which serves %s", e.What, strings.Join(e.Served, ", "))
}

// Compile returns the definition's Schema. Each API version is compiled when it is first used.
func Compile(definition *Definition) *Schema {
	compiled := &Schema{Definition: definition, versions: map[string]func() (*version, error){}}
	for _, name := range definition.Versions {
		compiled.versions[name] = sync.OnceValues(func() (*version, error) {
			v, err := compileVersion(definition, name)
			if err != nil {
				return nil, fmt.Errorf("CRD %s, version %s: %w", definition.Name, name, err)
			}
			return v, nil
		})
	}
	return compiled
}

func compileVersion(definition *Definition, name string) (*version, error) {
	crd, err := definition.Decode()
	if err != nil {
		return nil, err
	}
	undocument(crd)
	var internal apiextensions.CustomResourceDefinitionVersion
	external := &crd.Spec.Versions[slices.Index(definition.Versions, name)]
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinitionVersion_To_apiextensions_CustomResourceDefinitionVersion(external, &internal, nil); err != nil {
		return nil, err
	}
	root := internal.Schema.OpenAPIV3Schema
	structural, err := structuralschema.NewStructural(root)
	if err != nil {
		return nil, err
	}
	structural = structural.DeepCopy()
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(root)
	if err != nil {
		return nil, err
	}
	var subresources apiextensions.CustomResourceSubresources
	if internal.Subresources != nil {
		subresources = *internal.Subresources
	}
	kind := schema.GroupVersionKind{Group: definition.Group, Version: name, Kind: definition.Kind}
	return &version{
		kind: kind, structural: structural, hasStatus: subresources.Status != nil, scale: subresources.Scale,
		transitions: bytes.Contains(definition.JSON, []byte(cel.OldScopedVarName)),
		strategy: customresource.NewStrategy(nil, definition.Namespaced, kind, validator, nil, structural,
			subresources.Status, subresources.Scale, nil),
		tracking: sync.OnceValues(func() (*tracking, error) { return newTracking(definition, kind) }),
	}, nil
}

// versionOf is the served version that an object is written in.
func (s *Schema) versionOf(object Object) (*version, error) {
	groupVersion := (&unstructured.Unstructured{Object: object}).GroupVersionKind().GroupVersion()
	if !slices.Contains(s.Served, groupVersion.Version) {
		return nil, &NotServedError{What: groupVersion.String() + " " + s.Kind, Served: s.Served}
	}
	return s.versions[groupVersion.Version]()
}

// Validate returns what is wrong with an object. old is nil on creation; otherwise unchanged faults are let through.
func (s *Schema) Validate(ctx context.Context, object, old Object) (field.ErrorList, error) {
	v, err := s.versionOf(object)
	if err != nil {
		return nil, err
	}
	// Ratcheting forgives whatever is unchanged, so most updates pass on their changes alone.
	if old != nil && !v.transitions && len(v.validate(ctx, changes(object, old, v.structural), nil)) == 0 {
		return nil, nil
	}
	return v.validate(ctx, object, v.asRead(old)), nil
}

// asRead is a stored object as a server with this schema alone would read it, which is what a transition rule sees.
func (v *version) asRead(stored Object) Object {
	if stored == nil {
		return nil
	}
	read := runtime.DeepCopyJSON(without(without(stored, "status"), "metadata"))
	_, _ = v.prune(read) // reading drops malformed metadata without complaint
	defaulting.Default(read, v.structural)
	for _, kept := range []string{"status", "metadata"} {
		if value, has := stored[kept]; has {
			read[kept] = value
		}
	}
	return read
}

// validate leaves out the faults of standard metadata, which are the server's to find, in its own release's way.
func (v *version) validate(ctx context.Context, object, old Object) field.ErrorList {
	if old == nil {
		return v.strategy.Validate(ctx, identified(object))
	}
	return v.strategy.ValidateUpdate(ctx, identified(object), identified(old))
}

// identified cuts an object's metadata down to what a schema can speak of.
func identified(object Object) *unstructured.Unstructured {
	whole := unstructured.Unstructured{Object: object}
	cut := &unstructured.Unstructured{Object: without(object, "metadata")}
	cut.SetName(whole.GetName())
	cut.SetGenerateName(whole.GetGenerateName())
	if whole.GetName() == "" {
		cut.SetName(whole.GetGenerateName() + "xxxxx") // the server names the object after mutating admission
	}
	cut.SetNamespace(whole.GetNamespace())
	cut.SetResourceVersion("1")
	return cut
}

// Scaled returns an object as a write to its scale subresource would leave it.
func (s *Schema) Scaled(object Object, replicas int64) (Object, error) {
	v, err := s.versionOf(object)
	if err != nil {
		return nil, err
	}
	if v.scale == nil {
		return nil, &NotServedError{What: s.Plural + "/scale", Served: []string{"no scale subresource"}}
	}
	scaled := runtime.DeepCopyJSON(object)
	fields := strings.Split(strings.TrimPrefix(v.scale.SpecReplicasPath, "."), ".")
	return scaled, unstructured.SetNestedField(scaled, replicas, fields...)
}

// without is a shallow copy of an object that lacks one field.
func without(object Object, key string) Object {
	rest := make(Object, len(object))
	for k, value := range object {
		if k != key {
			rest[k] = value
		}
	}
	return rest
}
