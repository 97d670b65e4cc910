package yamlfile

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

// edited adds the field "new" to the mapping at a path of the document n.
func edited(text, path string) (string, error) {
	changed, err := Edit("f", []byte(text), Place{Name: "n", Path: strings.Split(path, "/")}, func(node *yaml.Node) error {
		Put(node, "new", &yaml.Node{Kind: yaml.ScalarNode, Value: "1"})
		return nil
	})
	return string(changed), err
}

func TestAnEditChangesOneValueAndNoOther(t *testing.T) {
	for name, test := range map[string]struct{ path, before, after string }{
		"a name comes before an index": {"a/0/e", "a:\n- {name: b, e: {}}\n- {name: '0', e: {}}\n", "a:\n- {name: b, e: {}}\n- {name: '0', e: {new: 1}}\n"},
		"a brace on a line of its own": {"e", "e: {\n  a: b\n}\nz:   1\n", "e: {a: b, new: 1}\nz:   1\n"},
		"a list at its key's margin":   {"e", "a:\n- b\n-\n  c: d\n", "a:\n- b\n-\n  c: d\ne: {new: 1}\n"},
		"a bracket at the margin":      {"e", "a: [\n  b\n]\n", "a: [\n  b\n]\ne: {new: 1}\n"},
		"a comment at the margin":      {"e", "a:\n  b: c\n# Why.\n  d: f\n", "a:\n  b: c\n# Why.\n  d: f\ne: {new: 1}\n"},
		"a key that a flow lacks":      {"a/e", "a: {b: c}\n", "a: {b: c, e: {new: 1}}\n"},
		"a key that is inherited":      {"a/e", "b: &b {e: {c: d}}\na:\n  <<: *b\n", "b: &b {e: {c: d}}\na:\n  <<: *b\n  e: {c: d, new: 1}\n"},
		"a part that is shared":        {"e", "e: {a: &a [b]}\nz: *a\n", "e: {a: &a [b], new: 1}\nz: [b]\n"},
		"an alias of what has aliases": {"e", "a: &a b\nc: &c {d: *a}\ne: *c\n", "a: &a b\nc: &c {d: *a}\ne: {d: b, new: 1}\n"},
		"text that needs its quotes":   {"e", "a: &a\n  b: '1'\n  c: d, f\ne: *a\n", "a: &a\n  b: '1'\n  c: d, f\ne: {b: \"1\", c: \"d, f\", new: 1}\n"},
		"a merge key in the value":     {"e", "e:\n  <<: {a: b}\n", "e:\n  <<: {a: b}\n  new: 1\n"},
		"comments stay where they are": {"e", "e: # Key.\n  a: b # Text.\n  c: [d] # List.\n", "e: # Key.\n  a: b # Text.\n  c: [d] # List.\n  new: 1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(edited("name: n\n"+test.before, test.path)).To(Equal("name: n\n" + test.after))
		})
	}
}

func TestAnEditKeepsUTF16(t *testing.T) {
	g := NewWithT(t)
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	before, err := encoder.String("name: n\r\ne: {}\r\n")
	g.Expect(err).NotTo(HaveOccurred())
	after, err := encoder.String("name: n\r\ne: {new: 1}\r\n")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(edited(before, "e")).To(Equal(after))
}

func TestWhatCannotBeEditedIsLeftToItsAuthor(t *testing.T) {
	for text, path := range map[string]string{
		`{"name": "n", "e": {}}`:      "e",
		"name: n\n<<: {a: {e: {}}}\n": "a/e",
		"name: n\na: [{name: b}]\n":   "a/1/e",
		"name: n\na: [{name: c}]\n":   "a/b/e",
	} {
		NewWithT(t).Expect(edited(text, path)).Error().To(MatchError(ContainSubstring("by hand")), text)
	}
}
