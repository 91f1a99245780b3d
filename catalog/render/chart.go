// Package render turns a chart and values into objects, as Helm's install action does.
package render

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
)

// Chart is a chart whose subcharts are settled and whose schemas are compiled. It is safe for concurrent use.
type Chart struct {
	original *chart.Chart
	// settled has only the enabled subcharts, under their aliases, and their imported values.
	settled *chart.Chart
	schemas schemas
	// omitted holds the paths of the templates that are not rendered.
	omitted map[string]bool
	// templates holds the paths of all templates in settled.
	templates map[string]bool
}

// Input is what one render depends on.
type Input struct {
	Name      string
	Namespace string
	// Revision is above 1 in an upgrade.
	Revision     int
	Values       map[string]any
	Capabilities *common.Capabilities
	Tape         *Tape
}

// Files maps a template's path to its output.
type Files map[string]string

// Compile does the work that renders share. The values decide which subcharts are enabled.
func Compile(content *chart.Chart, values map[string]any) (*Chart, error) {
	if content.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which cannot be installed", content.Name())
	}
	for _, needed := range content.Metadata.Dependencies {
		if !slices.ContainsFunc(content.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == needed.Name }) {
			return nil, fmt.Errorf("subchart %s is missing from charts/: run `helm dependency build` before packaging", needed.Name)
		}
	}
	compiled := schemas{}
	if err := compiled.add(content); err != nil {
		return nil, err
	}
	return (&Chart{original: content, schemas: compiled}).Settle(values)
}

// Settle returns the chart with the subcharts that other values enable.
func (c *Chart) Settle(values map[string]any) (*Chart, error) {
	if c.settled != nil && len(c.original.Dependencies()) == 0 {
		return c, nil
	}
	next := &Chart{original: c.original, settled: cloneTree(c.original), schemas: c.schemas, omitted: c.omitted, templates: map[string]bool{}}
	if err := chartutil.ProcessDependencies(next.settled, values); err != nil {
		return nil, fmt.Errorf("choosing subcharts: %w", err)
	}
	// Helm's copies of aliased charts share their own subcharts, whose paths would then be wrong.
	next.settled = cloneTree(next.settled)
	walk(next.settled, next.markTemplates)
	return next, nil
}

// markTemplates makes each template tell the Tape when it runs.
func (c *Chart) markTemplates(node *chart.Chart) {
	var marked []*common.File
	for _, template := range node.Templates {
		name := path.Join(node.ChartFullPath(), template.Name)
		if c.omitted[name] {
			continue
		}
		c.templates[name] = true
		data := shortenTpl(template.Data)
		if !strings.HasPrefix(path.Base(name), "_") {
			data = fmt.Appendf(nil, "{{%s %q}}%s{{%s}}", enterFunction, name, data, leaveFunction)
		}
		marked = append(marked, &common.File{Name: template.Name, Data: data})
	}
	node.Templates = marked
}

var definition = regexp.MustCompile(`\{\{-?\s*(define|block)\s`)

// Without returns the chart less those of the given templates that no other template can refer to.
func (c *Chart) Without(paths []string, values map[string]any) (*Chart, error) {
	sources := map[string][]byte{}
	walk(c.settled, func(node *chart.Chart) {
		for _, template := range node.Templates {
			sources[path.Join(node.ChartFullPath(), template.Name)] = template.Data
		}
	})
	omitted := map[string]bool{}
	for _, name := range paths {
		needed := definition.Match(bytes.ReplaceAll(sources[name], []byte(tplShortcut), nil))
		for other, source := range sources {
			needed = needed || !slices.Contains(paths, other) && bytes.Contains(source, []byte(path.Base(name)))
		}
		omitted[name] = !needed
	}
	return (&Chart{original: c.original, schemas: c.schemas, omitted: omitted}).Settle(values)
}

// CRDFiles returns the files under crds/ of the chart and its enabled subcharts.
func (c *Chart) CRDFiles() []chart.CRD {
	return c.settled.CRDObjects()
}

var dottedName = regexp.MustCompile(`name: ["']?([a-z0-9-]+\.[a-z0-9.-]+)`)

// DottedNames returns the names in the chart's text that could be those of CRDs.
func (c *Chart) DottedNames() map[string]bool {
	names := map[string]bool{}
	walk(c.settled, func(node *chart.Chart) {
		for _, file := range slices.Concat(node.Templates, node.Files) {
			for _, match := range dottedName.FindAllSubmatch(file.Data, -1) {
				names[string(match[1])] = true
			}
		}
	})
	return names
}

// Render runs the templates.
func (c *Chart) Render(input Input) (Files, error) {
	cluster := input.Capabilities.KubeVersion
	if wanted := c.settled.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, cluster.String()) {
		return nil, fmt.Errorf("the chart needs Kubernetes %s, and the cluster runs %s", wanted, cluster.Version)
	}
	revision := max(input.Revision, 1)
	options := common.ReleaseOptions{
		Name: input.Name, Namespace: input.Namespace, Revision: revision, IsInstall: revision == 1, IsUpgrade: revision > 1,
	}
	top, err := commonutil.ToRenderValuesWithSchemaValidation(c.settled, input.Values, options, input.Capabilities, true)
	if err != nil {
		return nil, err
	}
	values, _ := top["Values"].(common.Values)
	if err := c.schemas.validate(c.settled, values); err != nil {
		return nil, err
	}
	player := &player{tape: input.Tape, templates: c.templates, calls: map[string]int{}}
	files, err := engine.Engine{CustomTemplateFuncs: player.functions()}.RenderWithContext(context.Background(), c.settled, top)
	if player.lookupErr != nil {
		// Helm's engine would reduce it to text.
		return nil, player.lookupErr
	}
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	return files, nil
}

// cloneTree copies what Helm changes when it settles subcharts, and orders them, which its loader does not.
func cloneTree(original *chart.Chart) *chart.Chart {
	metadata := *original.Metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	clone := &chart.Chart{
		Metadata: &metadata, Templates: original.Templates, Values: original.Values, Schema: original.Schema, Files: original.Files,
	}
	byName := func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) }
	for _, sub := range slices.SortedStableFunc(slices.Values(original.Dependencies()), byName) {
		clone.AddDependency(cloneTree(sub))
	}
	return clone
}

func walk(node *chart.Chart, visit func(*chart.Chart)) {
	visit(node)
	for _, sub := range node.Dependencies() {
		walk(sub, visit)
	}
}
