package crd

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

func thing(spec, metadata string) Object {
	var object Object
	text := "{apiVersion: example.test/v1, kind: Thing, metadata: {name: a, namespace: a, " + metadata + "}, spec: " + spec + "}"
	if err := kjson.Unmarshal(must(yaml.YAMLToJSON([]byte(text))), &object); err != nil {
		panic(err)
	}
	return object
}

func fields(t testing.TB, properties string) *Definition {
	return withSpec(t, "{type: object, properties: {"+properties+"}}")
}

func TestCarry(t *testing.T) {
	for name, c := range map[string]struct{ from, to, stored, want, problem string }{
		"a value would be lost":     {from: "a: {type: string}", to: "b: {type: string}", stored: "{a: x}", problem: "spec.a"},
		"an old default just goes":  {from: "a: {type: string, default: x}", to: "b: {type: string}", stored: "{a: x}", want: "{}"},
		"another value does not":    {from: "a: {type: string, default: x}", to: "b: {type: string}", stored: "{a: z}", problem: "spec.a"},
		"nested defaults go":        {from: "a: {type: object, default: {}, properties: {b: {type: integer, default: 1}}}", to: "c: {type: string}", stored: "{a: {b: 1}}", want: "{}"},
		"a new default is written":  {from: "a: {type: string}", to: "a: {type: string, default: x}", stored: "{}", want: "{a: x}"},
		"a stored default stays":    {from: "a: {type: integer, default: 1}", to: "a: {type: integer, default: 2}", stored: "{a: 1}", want: "{a: 1}"},
		"an invalid default yields": {from: "a: {type: integer, default: 1}", to: "a: {type: string, default: x}", stored: "{a: 1}", want: "{a: x}"},
		"a value leaves the enum":   {from: "a: {type: integer}", to: "a: {type: integer, enum: [13]}", stored: "{a: 12}", problem: "spec.a"},
		"inside a list": {
			from: "a: {type: array, items: {type: object, properties: {b: {type: string}}}}", to: "a: {type: array, items: {type: object}}",
			stored: "{a: [{}, {b: x}]}", problem: "spec.a[1].b"},
		"required, with a default": {
			from: "a: {type: object}", to: "a: {type: object, required: [b], properties: {b: {type: integer, default: 1}}}", stored: "{a: {}}", want: "{a: {b: 1}}"},
		"required, without one": {from: "a: {type: object}", to: "a: {type: object, required: [b], properties: {b: {type: integer}}}", stored: "{a: {}}", problem: "spec.a.b"},
		"a new rule":            {from: "a: {type: integer}", to: "a: {type: integer, x-kubernetes-validations: [{rule: self > 5}]}", stored: "{a: 1}", problem: "spec.a"},
		"invalid before too":    {from: "a: {type: integer, minimum: 5}", to: "a: {type: integer, minimum: 5}, b: {type: string}", stored: "{a: 1}", want: "{a: 1}"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			carried, err := Carry(t.Context(), thing(c.stored, ""), Compile(fields(t, c.from)), Compile(fields(t, c.to)))
			g.Expect(err).NotTo(HaveOccurred())
			if c.problem != "" {
				g.Expect(carried.Problems).To(ConsistOf(HaveField("Field", c.problem)))
				return
			}
			g.Expect(carried.Problems).To(BeEmpty())
			g.Expect(carried.Object).To(Equal(thing(c.want, "")))
			g.Expect(carried.Changed).To(Equal(c.want != c.stored))
		})
	}
}

func TestWhoseUnknownFieldItIs(t *testing.T) {
	schema := Compile(fields(t, "a: {type: string}"))
	owning := func(operation, spec string) string {
		return "managedFields: [{manager: me, operation: " + operation + ", apiVersion: example.test/v1, fieldsType: FieldsV1, fieldsV1: {'f:spec': " + spec + "}}]"
	}
	for name, c := range map[string]struct {
		write   Write
		unknown []string
		fails   string
	}{
		"the client's":      {write: Write{Object: thing("{z: 1}", owning("Update", "{'f:z': {}}"))}, unknown: []string{"spec.z"}},
		"another webhook's": {write: Write{Object: thing("{a: x, z: 1}", owning("Update", "{'f:a': {}}"))}},
		"stored already":    {write: Write{Object: thing("{a: x, z: 1}", owning("Update", "{'f:z': {}}")), Old: thing("{z: 1}", "")}},
		"applied":           {write: Write{Object: thing("{z: 1}", owning("Apply", "{'f:z': {}}")), FieldManager: "me"}, fails: ".spec.z: field not declared in schema"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			conformed, err := schema.Conform(t.Context(), c.write)
			if c.fails != "" {
				g.Expect(err).To(MatchError(c.fails))
				return
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(conformed.Unknown).To(ConsistOf(c.unknown))
			g.Expect(conformed.Object["spec"]).NotTo(HaveKey("z"))
		})
	}
}

func TestValidationRatchets(t *testing.T) {
	g := NewWithT(t)
	schema := Compile(fields(t, "a: {type: integer, maximum: 5}, b: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}"))
	faulty := func(spec, old string) []string {
		return collect(must(schema.Validate(t.Context(), thing(spec, ""), thing(old, ""))), func(fault *field.Error) string { return fault.Field })
	}
	g.Expect(faulty("{a: 9, b: x}", "{a: 9}")).To(BeEmpty())
	g.Expect(faulty("{a: 8}", "{a: 9}")).To(ConsistOf("spec.a"))
	g.Expect(faulty("{b: x}", "{b: z}")).To(ConsistOf("spec.b"))

	schema = Compile(fields(t, "a: {type: integer, maximum: 5}")) // no rule needs the old object
	g.Expect(faulty("{a: 9}", "{a: 9}")).To(BeEmpty())
	g.Expect(faulty("{a: 8}", "{a: 9}")).To(ConsistOf("spec.a"))
	g.Expect(faulty("{a: 1}", "{a: 9}")).To(BeEmpty())
}

func TestDiff(t *testing.T) {
	for want, pair := range map[string][2]string{
		"spec.a field string> breaking; spec.b field >integer": {"a: {type: string}", "b: {type: integer}"},
		"spec.a type boolean>integer breaking":                 {"a: {type: boolean}", "a: {type: integer}"},
		"spec.a type string>int-or-string":                     {"a: {type: string}", "a: {x-kubernetes-int-or-string: true}"},
		"spec.a enum 1, 2>2, 3 breaking":                       {"a: {type: integer, enum: [1, 2]}", "a: {type: integer, enum: [3, 2]}"},
		"spec.a enum 1>1, 2":                                   {"a: {type: integer, enum: [1]}", "a: {type: integer, enum: [1, 2]}"},
		`spec.a default >"" breaking`:                          {"a: {type: string}", "a: {type: string, default: ''}"},
		"spec.a[*] minimum 1>2 breaking; spec.a[*] maximum 5>": {"a: {type: array, items: {type: integer, minimum: 1, maximum: 5}}", "a: {type: array, items: {type: integer, minimum: 2}}"},
		"spec.a rule >self < 2 breaking":                       {"a: {type: integer}", "a: {type: integer, x-kubernetes-validations: [{rule: self < 2}]}"},
		"spec.a.b required false>true breaking":                {"a: {type: object, properties: {b: {type: string}}}", "a: {type: object, required: [b], properties: {b: {type: string}}}"},
		"spec.a list type atomic>set breaking":                 {"a: {type: array, items: {type: string}}", "a: {type: array, items: {type: string}, x-kubernetes-list-type: set}"},
	} {
		lines := collect(must(Diff(fields(t, pair[0]), fields(t, pair[1]))), func(c Change) string {
			return fmt.Sprintf("%s %s %s>%s%s", c.Path, c.Aspect, c.Old, c.New, map[bool]string{true: " breaking"}[c.Breaking])
		})
		NewWithT(t).Expect(strings.Join(lines, "; ")).To(Equal(want))
	}
}

func TestTransitionRuleSeesTheOldObjectDefaulted(t *testing.T) {
	g := NewWithT(t)
	frozen := func(properties string) *Schema {
		return Compile(withSpec(t, "{type: object, x-kubernetes-validations: [{rule: self == oldSelf}], properties: {"+properties+"}}"))
	}
	next := frozen("a: {type: string, default: x}")
	g.Expect(next.Validate(t.Context(), thing("{a: x}", ""), thing("{gone: 1}", ""))).To(BeEmpty())
	g.Expect(next.Validate(t.Context(), thing("{a: z}", ""), thing("{}", ""))).To(HaveLen(1))
	// Replacing an old default is a change that the rule would refuse, so the move is refused before it begins.
	g.Expect(must(Carry(t.Context(), thing("{a: w}", ""), frozen("a: {type: string, default: w}"), frozen("a: {type: string, default: x, enum: [x]}"))).Problems).NotTo(BeEmpty())
}
