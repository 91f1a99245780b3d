package crd

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"reeve.dev/reeve/test/schemagen"
)

func TestAnUnchangedFieldStillCountsAgainstItsNeighbour(t *testing.T) {
	for _, check := range []string{
		"maxProperties: 1",
		"oneOf: [{required: [a]}, {required: [b]}]",
		"anyOf: [{maxProperties: 1}]",
		"allOf: [{maxProperties: 1}]",
		"not: {required: [a, b]}",
		"enum: [{a: 1}, {b: 2}]",
		"x-kubernetes-validations: [{rule: '!has(self.a) || !has(self.b)'}]",
	} {
		schema := Compile(withSpec(t, "{type: object, properties: {a: {type: integer}, b: {type: integer}}, "+check+"}"))
		NewWithT(t).Expect(schema.Validate(t.Context(), thing("{a: 1, b: 2}", ""), thing("{a: 1}", ""))).NotTo(BeEmpty(), check)
	}
}

// mixed takes each field from one value or the other.
func mixed(g schemagen.Generator, a, b any) any {
	first, isObject := a.(Object)
	second, isAlsoObject := b.(Object)
	if !isObject || !isAlsoObject {
		return []any{a, a, b}[g.IntN(3)]
	}
	result := maps.Clone(first)
	for _, key := range slices.Sorted(maps.Keys(second)) {
		if result[key] = mixed(g, first[key], second[key]); result[key] == nil {
			delete(result, key)
		}
	}
	return result
}

func TestAnUpdateIsJudgedAsItsWholeWouldBe(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(400) {
		g := schemagen.New(seed)
		history := g.History("example.test", "Thing", "things", 2)
		schema := Compile(must(Parse(must(json.Marshal(history[0])))))
		own := must(schema.versions["v1"]())
		value := func() any {
			spec := history[g.IntN(2)].Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
			return g.Value(&spec, nil, nil, false)
		}
		for range 10 {
			old, object := thing("{}", ""), thing("{}", "")
			old["spec"] = value()
			object["spec"] = mixed(g, old["spec"], value())
			object = stored(object, own)
			want := own.validate(t.Context(), object, own.asRead(old))
			if got := must(schema.Validate(t.Context(), object, old)); len(got) != len(want) {
				t.Fatalf("seed %d: from %v to %v gives %v, not %v", seed, old, object, got, want)
			}
			verdicts[len(want) == 0]++
		}
	}
	NewWithT(t).Expect(min(verdicts[true], verdicts[false])).To(BeNumerically(">", 100), "too few updates of one verdict")
}
