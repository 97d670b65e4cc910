package yamlfile

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
)

func rootOf(t *testing.T, text string) Node {
	documents, err := Documents("dir/f", []byte(text))
	NewWithT(t).Expect(documents, err).To(HaveLen(1))
	return documents[0].Node
}

func TestValuesAreReadAsKubectlWould(t *testing.T) {
	for text, want := range map[string]string{
		"{<<: {a: merged, b: merged}, a: own}": `{"a": "own", "b": "merged"}`,
		"[1e400, 'true', true, ~, 010]":        `["1e400", "true", true, null, 8]`,
	} {
		NewWithT(t).Expect(json.Marshal(rootOf(t, text))).To(MatchJSON(want), text)
	}
}

func TestAKeyIsRepeatedOnlyWhereTheFormatAllowsIt(t *testing.T) {
	g := NewWithT(t)
	text := []byte("a: 1\na: 2\n")
	g.Expect(DocumentsWithRepeats("f", text)).To(ConsistOf(HaveField("Node.Fields", HaveLen(2))))
	g.Expect(Documents("f", text)).Error().To(MatchError(ContainSubstring(`f:2: duplicate key "a"`)))
}

func TestAnythingButAMappingReplaces(t *testing.T) {
	NewWithT(t).Expect(json.Marshal(rootOf(t, "{a: {b: 1}, c: 1}").Merge(rootOf(t, "{a: 2, c: {d: 3}}")))).To(MatchJSON(`{"a": 2, "c": {"d": 3}}`))
}

func TestDecodingIsStrict(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Decode[bool](rootOf(t, "off"))).To(BeFalse())
	g.Expect(Decode[bool](rootOf(t, "maybe"))).Error().To(MatchError(ContainSubstring(`not "maybe"`)))
	_, err := Decode[[]String](rootOf(t, "[a, ~]"))
	g.Expect(err).To(MatchError(ContainSubstring("empty entry")))
	g.Expect(Documents("f", []byte("a:\u00a0b\nc: d"))).Error().To(MatchError(ContainSubstring("non-breaking space")))
	g.Expect(Documents("f", []byte("a: b\nc:\u00a0d\ne: f"))).Error().To(MatchError(ContainSubstring("f:2: this line has a non-breaking space")))
	g.Expect(Documents("f", []byte("```yaml\na: b\n```"))).Error().To(MatchError(ContainSubstring("f:1: this is the fence of a Markdown")))
	g.Expect(rootOf(t, "a").Resolve("/whole")).To(Equal("/whole"))
}

func TestEachLimitIsWhereTheManualSays(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	repeated := func(megabytes int) string {
		return "- &a [" + strings.Repeat("a", 1<<20-100) + "]\n" + strings.Repeat("- *a\n", megabytes)
	}
	for name, test := range map[string]struct{ within, over string }{
		"nesting":          {nested(limit.Nesting), nested(limit.Nesting + 1)},
		"the parser's own": {"a", nested(20_000)},
		"through an alias": {"[&a " + nested(limit.Nesting-1) + ", *a]", "[&a " + nested(limit.Nesting-1) + ", [*a]]"},
		"aliases":          {repeated(32), repeated(33)},
		"entries":          {"a" + strings.Repeat("\n", limit.DocumentEntries), "a" + strings.Repeat("\n", limit.DocumentEntries+1)},
	} {
		NewWithT(t).Expect(Documents("f", []byte(test.within))).To(HaveLen(1), name)
		NewWithT(t).Expect(Documents("f", []byte(test.over))).Error().To(MatchError(limit.ErrExceeded), name)
	}
}
