package render

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"reeve.dev/reeve/catalog/source"
)

func TestADocumentIsCutBeforeEachKey(t *testing.T) {
	NewWithT(t).Expect(fmt.Sprintf("%q", sections([]byte("# a\nkind: A\nrules:\n- b\n\n# c\ndata: |\n  d: e")))).
		To(Equal(`["kind: A\n" "rules:\n- b\n\n# c\n" "data: |\n  d: e\n"]`))
}

func TestReadingBySectionChangesNothing(t *testing.T) {
	line := rapid.SampledFrom([]string{
		"a: 1", "a: 1.0", "b: 12345678901234567890", "y: 1e3", "b:", "  c: no", "  c: d", "- e", "", "# f", "c: |+", "c: >-", "  text", "text", "a: &x {b: c}", "b: *x", "<<: *x",
		`d: "open`, `close"`, "e: [", "f]", "---", "...", "\ta: 2", "a: b\r...", "a: b\u0085...", "kind: List", "items: []", "null", "a: \xff", "Z: 1",
	})
	rapid.Check(t, func(t *rapid.T) {
		lines := append(rapid.SliceOfN(line, 0, 1).Draw(t, "before"), "apiVersion: v1", "kind: A")
		text := []byte(strings.Join(append(lines, rapid.SliceOfN(line, 0, 5).Draw(t, "after")...), "\n"))
		want, wantErr := source.Documents(text)
		for range 3 { // the third is recalled
			got, err := readDocuments(text)
			NewWithT(t).Expect(fmt.Sprint(err)).To(Equal(fmt.Sprint(wantErr)))
			NewWithT(t).Expect(got).To(Equal(want))
		}
	})
}
