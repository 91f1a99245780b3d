package crd

import (
	"context"
	"reflect"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Write is a create or an update as mutating admission sees it, after the server applied the union.
type Write struct {
	Object Object
	// Old is nil on creation.
	Old Object
	// FieldManager is empty unless the client named one.
	FieldManager string
	// Unowned makes the write change nobody's managed fields, like the defaulting of a read.
	Unowned bool
}

// Conformed is a write after its own schema was applied.
type Conformed struct {
	Object Object
	// Unknown are the pruned fields that the client sent.
	Unknown []string
}

// UndeclaredError is the failure of a server-side apply of an unknown field, whatever its fieldValidation.
type UndeclaredError struct{ error }

// Conform prunes and defaults a write. A *field.Error means that the object cannot be decoded under the schema.
func (s *Schema) Conform(ctx context.Context, write Write) (Conformed, error) {
	v, err := s.versionOf(write.Object)
	if err != nil {
		return Conformed{}, err
	}
	object := runtime.DeepCopyJSON(write.Object)
	pruned, fault := v.prune(object)
	if fault != nil {
		return Conformed{}, fault
	}
	var unknown []path
	if pruned && !write.Unowned {
		unknown = filter(missing(write.Object, object), func(at path) bool { return sentByClient(write, at) })
	}
	writer := writerOf(write)
	if writer.applied {
		if err := v.checkDeclared(object, write.Object, unknown); err != nil {
			return Conformed{}, err
		}
		unknown = nil
		defaulting.Default(object, v.structural) // an apply keeps its nulls, for validation to refuse
	} else {
		v.fill(object)
	}
	if object, err = s.asStored(ctx, v, object, write.Old); err != nil {
		return Conformed{}, err
	}
	if status, has := write.Old["status"]; has && reflect.DeepEqual(status, write.Object["status"]) {
		object["status"] = status // written under the union alone, and not this client's doing
	}

	switch {
	case write.Unowned && write.Old != nil:
		setManagedFields(object, managedFields(write.Old))
	case reflect.DeepEqual(object, write.Object):
		object = write.Object // whoever compares them next finds that at once
	case !writer.applied:
		err = v.reassign(object, write, writer.name)
	}
	return Conformed{Object: object, Unknown: collect(unknown, path.String)}, err
}

// checkDeclared asks server-side apply's own type checker, which lets some fields pass that are then pruned.
func (v *version) checkDeclared(pruned, sent Object, unknown []path) error {
	if len(unknown) == 0 {
		return nil
	}
	tracking, err := v.tracking()
	if err != nil {
		return err
	}
	applied := runtime.DeepCopyJSON(pruned)
	for _, at := range unknown {
		parent, _ := at[:len(at)-1].valueIn(applied)
		if fields, ok := parent.(Object); ok {
			fields[at[len(at)-1].key], _ = at.valueIn(sent)
		}
	}
	if _, err := tracking.types.ObjectToTyped(&unstructured.Unstructured{Object: applied}); err != nil {
		return &UndeclaredError{err}
	}
	return nil
}

// prune reports whether there were unknown fields.
func (v *version) prune(object Object) (bool, *field.Error) {
	unknown := pruning.PruneWithOptions(object, v.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	fault, unknownMetadata := objectmeta.CoerceWithOptions(nil, object, v.structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	return len(unknown)+len(unknownMetadata) > 0, fault
}

func (v *version) fill(object Object) {
	defaulting.PruneNonNullableNullsWithoutDefaults(object, v.structural)
	defaulting.Default(object, v.structural)
}

// asStored adds what the trip through the definition's own storage version does to an object in another version.
// That trip comes after validation, so it is left out where it would change the verdict.
func (s *Schema) asStored(ctx context.Context, v *version, object, old Object) (Object, error) {
	if v.kind.Version == s.Storage || s.Converts {
		return object, nil
	}
	storage, err := s.versions[s.Storage]()
	if err != nil {
		return nil, err
	}
	stored := runtime.DeepCopyJSON(object)
	if _, fault := storage.prune(stored); fault != nil {
		return nil, fault
	}
	storage.fill(stored)
	if reflect.DeepEqual(stored, object) || len(v.validate(ctx, object, old))+len(v.validate(ctx, stored, old)) > 0 {
		return object, nil
	}
	return stored, nil
}

// sentByClient tells the client's unknown fields from those that were stored already or that another webhook added.
// The server recorded the client's fields before admission began.
func sentByClient(write Write, at path) bool {
	value, _ := at.valueIn(write.Object)
	if stored, found := at.valueIn(write.Old); found && reflect.DeepEqual(stored, value) {
		return false
	}
	entries := (&unstructured.Unstructured{Object: write.Object}).GetManagedFields()
	untracked := len(entries) == 0 || at[0].key == "status"
	return untracked || owned(write.Object, at)
}
