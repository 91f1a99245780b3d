package render

import (
	"crypto/sha256"
	"encoding/json"
	"strings"

	"k8s.io/utils/lru"
	"sigs.k8s.io/yaml"
)

// Reading and writing YAML is most of a render, and much of the text is the same for every team.
const (
	recalledTexts   = 256
	longestRecalled = 64 << 10
)

var recalledYAML = recalling(yaml.JSONToYAML)

// recalling keeps the latest results of a pure function, and says of each whether other callers share it.
// A result is kept only when its text comes again, which one team's own does not.
func recalling[Result any](convert func([]byte) (Result, error)) func([]byte) (result Result, shared bool, err error) {
	kept := lru.New(recalledTexts)
	return func(text []byte) (Result, bool, error) {
		if len(text) > longestRecalled {
			result, err := convert(text)
			return result, false, err
		}
		key := sha256.Sum256(text)
		found, seen := kept.Get(key)
		if result, known := found.(Result); known {
			return result, true, nil
		}
		result, err := convert(text)
		if seen && err == nil {
			kept.Add(key, result)
			return result, true, nil
		}
		kept.Add(key, nil)
		return result, false, err
	}
}

// toYAML answers as Helm's does, which is with nothing for a value that has no YAML.
func toYAML(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		return ""
	}
	text, _, _ := recalledYAML(encoded)
	return strings.TrimSuffix(string(text), "\n")
}
