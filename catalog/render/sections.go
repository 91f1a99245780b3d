package render

import (
	"bytes"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"reeve.dev/reeve/catalog/source"
)

var recalledSection = recalling(func(section []byte) (fields map[string]any, err error) {
	err = utilyaml.Unmarshal(section, &fields)
	return fields, err
})

// readDocuments is source.Documents. An object's metadata names the team, but its rules, data or spec seldom do,
// so each top-level field is read and recalled by itself. Where one does not stand alone, the whole is read.
func readDocuments(text []byte) ([]*unstructured.Unstructured, error) {
	content := map[string]any{}
	for _, section := range sections(text) {
		fields, shared, err := recalledSection(section)
		if err != nil || len(fields) == 0 {
			return source.Documents(text)
		}
		if shared {
			fields = runtime.DeepCopyJSON(fields)
		}
		maps.Copy(content, fields)
	}
	if objects, err := source.Objects(content); err == nil {
		return objects, nil
	}
	return source.Documents(text)
}

// sections cuts a block mapping before each of its keys. It returns none for any other text.
func sections(text []byte) [][]byte {
	for _, lineBreak := range lineBreaks[1:] {
		if bytes.ContainsRune(text, lineBreak) {
			return nil
		}
	}
	var found [][]byte
	for line := range bytes.Lines(text) {
		switch first := line[0]; {
		case 'a' <= first && first <= 'z':
			found = append(found, line)
		case found != nil && (first == ' ' || first == '#' || first == '\n' || bytes.HasPrefix(line, []byte("- "))):
			found[len(found)-1] = append(found[len(found)-1], line...)
		case first != '#' && first != '\n':
			return nil
		}
	}
	if len(found) > 0 && !bytes.HasSuffix(text, []byte("\n")) { // as source.Documents ends it
		found[len(found)-1] = append(found[len(found)-1], '\n')
	}
	return found
}
