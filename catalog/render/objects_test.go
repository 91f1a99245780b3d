package render

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"pgregory.net/rapid"
)

// Runs repeat, unless -rapid.seed names another seed.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestSplitCutsWhereHelmDoes(t *testing.T) {
	piece := rapid.SampledFrom([]string{"---", "\n", "\n", "\r\n", " ", "\t", "a: b", "-", "# c"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		got := map[string]string{}
		for i, document := range split(text) {
			got[fmt.Sprintf("manifest-%d", i)] = document
		}
		NewWithT(t).Expect(got).To(Equal(releaseutil.SplitManifests(text)))
	})
}

func TestOneTeamsEditReachesNoOtherWithTheSameText(t *testing.T) {
	for _, padding := range []int{0, longestRecalled} {
		files := Files{"a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plain}\n#" + strings.Repeat(" ", padding)}
		for team := range 4 {
			objects, err := files.ParseOthers()
			if err != nil || objects[0].GetName() != "plain" {
				t.Fatalf("team %d got %v, %v", team, objects, err)
			}
			objects[0].SetName("edited")
		}
	}
}
