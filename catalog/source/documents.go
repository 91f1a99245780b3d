package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"reeve.dev/reeve/catalog/text"
)

// Documents reads Kubernetes objects from YAML or JSON, as kubectl does: in UTF-8 or, after a byte order mark,
// in UTF-16. Empty documents are skipped, and a List stands for its items.
func Documents(data []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	number := 0
	for raw, err := range text.Documents(data) {
		if number++; err == nil {
			objects, err = appendDocument(objects, raw)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
	}
	return objects, nil
}

func appendDocument(objects []*unstructured.Unstructured, raw json.RawMessage) ([]*unstructured.Unstructured, error) {
	if len(raw) == 0 {
		return objects, nil
	}
	var content any
	if err := utiljson.Unmarshal(raw, &content); err != nil {
		return nil, err
	}
	return appendContent(objects, content)
}

// Objects takes one decoded document as Documents does.
func Objects(content map[string]any) ([]*unstructured.Unstructured, error) {
	return appendContent(nil, content)
}

func appendContent(objects []*unstructured.Unstructured, content any) ([]*unstructured.Unstructured, error) {
	if content == nil {
		return objects, nil
	}
	fields, isObject := content.(map[string]any)
	if !isObject {
		return nil, errors.New("not a Kubernetes object: it must be a mapping with apiVersion and kind")
	}
	object := &unstructured.Unstructured{Object: fields}
	if object.GetKind() == "" || object.GetAPIVersion() == "" {
		return nil, errors.New("not a Kubernetes object: apiVersion or kind is missing")
	}
	if _, hasItems := fields["items"]; !hasItems || !strings.HasSuffix(object.GetKind(), "List") {
		return append(objects, object), nil
	}
	items, _ := fields["items"].([]any)
	for i, item := range items {
		var err error
		if objects, err = appendContent(objects, item); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return objects, nil
}
