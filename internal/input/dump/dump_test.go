package dump_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/dump"
)

type received []string

func (r *received) Add(object *unstructured.Unstructured, at yamlfile.Position) error {
	*r = append(*r, fmt.Sprintf("%d %s %s %s", at.Line, object.GetAPIVersion(), object.GetKind(), object.GetName()))
	return nil
}

func (r *received) Listed(kind schema.GroupKind) {
	*r = append(*r, "all "+kind.String())
}

func read(content string) (all received, _ error) {
	err := dump.Read("dump", strings.NewReader(content), &all)
	return all, err
}

const (
	jsonList = `{
    "apiVersion": "v1",
    "items": [
        {
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": "a"}
        },
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "b"}}
    ],
    "kind": "List"
}
`
	yamlList = `apiVersion: v1
items:
- apiVersion: v1
  kind: ConfigMap
  data:
    text: |
      - not an item

      # no comment
      items:
      ---
  metadata: {name: a}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: b
kind: List
`
	podLog = "==== START logs for container app of pod n/a ====\n{\"kind\": \"Pod\"\n--- no line break at its end==== END logs for container app of pod n/a ====\n"
)

func TestEachFormOfDumpIsReadWithItsLines(t *testing.T) {
	for name, test := range map[string]struct {
		content string
		want    received
	}{
		"get -o json": {jsonList, received{"4 v1 Pod a", "8 apps/v1 Deployment b"}},
		"get -o yaml": {yamlList, received{"3 v1 ConfigMap a", "13 apps/v1 Deployment b"}},
		"cluster-info dump": {
			`{"kind": "PodList", "apiVersion": "v1", "items": [{"metadata": {"name": "a"}}]}` + "\n" + podLog +
				`{"kind": "DaemonSetList", "apiVersion": "apps/v1", "items": null}` + "\n" + `{"items": [{"metadata": {"name": "b"}}], "kind": "PodList", "apiVersion": "v1"}`,
			received{"1 v1 Pod a", "all Pod", "all DaemonSet.apps", "all Pod", "6 v1 Pod b"},
		},
		"cluster-info dump -o yaml": {
			"apiVersion: v1\nitems:\n- metadata: {name: a}\nkind: PodList\n" + podLog + "---\napiVersion: apps/v1\nitems: []\nkind: DaemonSetList\n",
			received{"all Pod", "3 v1 Pod a", "all DaemonSet.apps"},
		},
		"indented, with comments": {
			"# a dump\nkind: List\napiVersion: v1\nitems:\n\n  # first\n  -\n    {apiVersion: v1, kind: Pod, metadata: {name: a}}\n# second\n  - {apiVersion: v1, kind: Pod, metadata: {name: b}}",
			received{"7 v1 Pod a", "10 v1 Pod b"},
		},
		"flow style":    {"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]}", received{"1 v1 Pod a"}},
		"single values": {`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}` + "\n" + `{"apiVersion": "x.io/v1", "kind": "AllowList", "metadata": {"name": "b"}}`, received{"1 v1 Pod a", "2 x.io/v1 AllowList b"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			windows := strings.ReplaceAll(test.content, "\n", "\r\n")
			powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
			g.Expect(err).NotTo(HaveOccurred())
			for _, saved := range []string{test.content, windows, "\ufeff" + test.content, powerShell} {
				g.Expect(read(saved)).To(Equal(test.want))
			}
		})
	}
}

func TestADumpThatIsCutOffAnywhereIsRefused(t *testing.T) {
	for _, whole := range []string{jsonList, yamlList} {
		for length := 1; length < len(strings.TrimSpace(whole)); length++ {
			_, err := read(whole[:length])
			NewWithT(t).Expect(err).To(MatchError(HavePrefix("dump:")), whole[:length])
		}
	}
	_, err := read(jsonList + podLog[:len(podLog)-20])
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("the dump is cut off")))
}

func TestAFaultHasItsLineAndNoValue(t *testing.T) {
	for content, want := range map[string]string{
		jsonList + "Error from server (Forbidden): hunter2":                     "dump:12: from here on this is not the JSON",
		"items:\n- kind: Pod\n  password: *hunter2\nkind: List":                 "dump:2: not valid YAML",
		"items:\n- {apiVersion: v1, kind: Pod}\nkind: List":                     "dump:2: this Pod has no name",
		`{"kind": "PodList", "metadata": {"continue": "hunter2"}, "items": []}`: "dump:1: this is only the first page",
		"NAMESPACE   NAME      READY\nshop        hunter2   1/1":                "dump:1: this is no Kubernetes object",
	} {
		_, err := read(content)
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix(want), Not(ContainSubstring("hunter2")))))
	}
}

func TestTheLimitIsOnEachObjectAndNotOnTheFile(t *testing.T) {
	g := NewWithT(t)
	stream := func(count, bytes int) io.Reader {
		item := `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "text": "` + strings.Repeat("x", bytes) + `"}`
		parts := []io.Reader{strings.NewReader(`{"kind": "List", "items": [` + item)}
		for range count - 1 {
			parts = append(parts, strings.NewReader(","), strings.NewReader(item))
		}
		return io.MultiReader(append(parts, strings.NewReader("]}"))...)
	}
	var all received
	g.Expect(dump.Read("dump", stream(40, 1<<20), &all)).To(Succeed())
	g.Expect(all).To(HaveLen(40))
	g.Expect(dump.Read("dump", stream(1, 3*limit.FileBytes), &all)).To(MatchError(limit.ErrExceeded))
}
