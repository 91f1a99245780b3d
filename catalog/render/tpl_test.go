package render

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	"pgregory.net/rapid"
)

// bothRenders returns what Helm makes of a template, and what Reeve does. A failure is "failed".
func bothRenders(g Gomega, template string) (helms, reeves string) {
	values := map[string]any{"plain": "a <no value>}} b", "live": "{{ .Values.tpl }}{{ tpl .Values.plain . }}", "tpl": "c", "number": 1}
	content := &chart.Chart{
		Metadata:  &chart.Metadata{Name: "c", APIVersion: "v2", Version: "1.0.0"},
		Templates: []*common.File{{Name: "templates/a", Data: []byte(template)}},
	}
	outcome := func(files map[string]string, err error) string {
		if err != nil {
			return "failed"
		}
		return files["c/templates/a"]
	}
	compiled, err := Compile(content, values)
	g.Expect(err).NotTo(HaveOccurred())
	return outcome(engine.Render(content, common.Values{"Values": values})),
		outcome(compiled.Render(Input{Values: values, Capabilities: common.DefaultCapabilities, Tape: NewTape()}))
}

func TestTplGivesWhatHelmsDoes(t *testing.T) {
	for template, want := range map[string]string{
		`{{ tpl .Values.plain . }}`:                                 "a }} b",
		`{{tpl .Values.live .}}`:                                    "ca }} b",
		"x {{- tpl .Values.tpl $\n-}} y":                            "xcy",
		`{{ tpl (tpl "{{ 1 | add 1 }}" .) . | quote }}`:             `"2"`,
		`{{ . | tpl "|)" | upper }}`:                                "|)",
		`{{ $tpl := tpl "a" nil }}{{ $tpl }}`:                       "a",
		`{{ if tpl "" . }}a{{ else if (tpl "b" .) }}b{{ end }}`:     "b",
		`tpl {{/* tpl "a }} */}}{{ "tpl" }}{{ '"' }}{{ tpl "}" .}}`: "tpl tpl34}",
		"{{ tpl `{{ \"}}\" }}` . }}":                                "}}",
		`{{ tpl .Values.number . }}`:                                "failed",
		`{{ tpl .Values.missing . }}`:                               "failed",
		`{{ tpl "a" }}`:                                             "failed",
		`{{ tpl "a" .) }}`:                                          "failed",
	} {
		helms, reeves := bothRenders(NewWithT(t), template)
		if helms != want || reeves != want {
			t.Errorf("%s: Helm gives %q and Reeve %q, not %q", template, helms, reeves, want)
		}
		if want != "failed" && !strings.Contains(string(shortenTpl([]byte(template))), tplShortcut) {
			t.Errorf("%s takes no shortcut", template)
		}
	}
}

func TestTplGivesWhatHelmsDoesInAnyPipeline(t *testing.T) {
	var text func(t *rapid.T, depth int) string
	text = func(t *rapid.T, depth int) string {
		if depth == 0 {
			return rapid.SampledFrom([]string{".Values.plain", ".Values.live", "$.Values.tpl", `"tpl \" ) |"`, "`}}'`", `""`}).Draw(t, "text")
		}
		form := rapid.SampledFrom([]string{"(tpl @ .)", "(tpl\n@ $ | upper)", "(. | tpl @)", "(print @ ')' @)", "(@|trim)"}).Draw(t, "form")
		return strings.ReplaceAll(form, "@", text(t, depth-1))
	}
	rapid.Check(t, func(t *rapid.T) {
		var template strings.Builder
		for _, form := range rapid.SliceOf(rapid.SampledFrom([]string{
			"{{@}}", "{{- tpl @ . -}}", "{{with tpl @ .}}{{.}}{{end}}", "{{- /* tpl ' */ -}}", ` tpl "( `,
		})).Draw(t, "actions") {
			template.WriteString(strings.ReplaceAll(form, "@", text(t, rapid.IntRange(0, 3).Draw(t, "depth"))))
		}
		helms, reeves := bothRenders(NewWithT(t), template.String())
		NewWithT(t).Expect(reeves).To(Equal(helms))
	})
}
