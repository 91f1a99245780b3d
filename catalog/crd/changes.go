package crd

import (
	"reflect"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// changes is an object less the fields that are as they were, where their absence can hide no fault of the rest.
func changes(object, old Object, node *structuralschema.Structural) Object {
	checks := node.ValueValidation
	if checks == nil {
		checks = &structuralschema.ValueValidation{}
	}
	if node.XEmbeddedResource || len(node.XValidations)+len(checks.AllOf)+len(checks.AnyOf)+len(checks.OneOf)+len(checks.Enum) > 0 || checks.Not != nil || checks.MaxProperties != nil {
		return object
	}
	changed := Object{}
	for key, value := range object {
		field, declared := node.Properties[key]
		before, had := old[key]
		fields, isObject := value.(Object)
		earlier, wasObject := before.(Object)
		switch {
		case !declared || !had || key == "apiVersion" || key == "kind" || key == "metadata":
			changed[key] = value
		case !slices.Contains(checks.Required, key) && reflect.DeepEqual(value, before) && forgiven(value, &field):
		case isObject && wasObject:
			changed[key] = changes(fields, earlier, &field)
		default:
			changed[key] = value
		}
	}
	return changed
}

// forgiven reports whether ratcheting is sure to forgive a value that is unchanged. It does not know an undeclared field
// again, nor always a keyed list's items, and it forgives no embedded object and no rule that fails to run.
func forgiven(value any, node *structuralschema.Structural) bool {
	if node == nil || node.XEmbeddedResource || len(node.XValidations) > 0 || node.XListType != nil && *node.XListType == "map" {
		return false
	}
	items, _ := value.([]any)
	fields, _ := value.(Object)
	for key, child := range fields {
		if !forgiven(child, path{}.field(key).schemaIn(node)) {
			return false
		}
	}
	return !slices.ContainsFunc(items, func(item any) bool { return !forgiven(item, node.Items) })
}
