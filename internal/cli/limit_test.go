package cli

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// laughs doubles ten values until there are thousands of millions.
func laughs() string {
	text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nl0: &l0 [a, a, a, a, a, a, a, a, a, a]\n"
	for level := range 30 {
		text += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", level+1, level)
	}
	return text
}

func manyFiles(g Gomega, count int) string {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for range count {
		g.Expect(archive.WriteHeader(&tar.Header{Name: "file"})).To(Succeed())
	}
	return packed.String()
}

func TestInputOverALimitIsRefusedInLittleMemory(t *testing.T) {
	if _, err := exec.LookPath("prlimit"); err != nil {
		testenv.Lacking(t, err.Error())
	}
	mostBytes := "536870912"
	mostSeconds := "20"
	// The race detector maps many times as much.
	if strings.Contains(os.Getenv("GOFLAGS"), "-race") {
		mostBytes = "unlimited"
		mostSeconds = "unlimited"
	}
	const chart = "{apiVersion: v2, name: web, version: 1.0.0}"
	patches := "1.30.0"
	for patch := range 2000 {
		patches += fmt.Sprint(", 1.30.", patch+1)
	}
	var operations []string
	for i := range 40 {
		operations = append(operations, fmt.Sprintf(`{"op": "copy", "from": "/data", "path": "/data/k%d"}`, i))
	}
	copies := "[" + strings.Join(operations, ", ") + "]"
	w := newWorkplace(t, map[string]string{
		"huge.yaml":                 "",
		"huge/results.json":         "",
		"items.yaml":                "[" + strings.Repeat("a,", limit.DocumentEntries) + "]",
		"documents.yaml":            strings.Repeat("a: b\n---\n", limit.FileEntries/2+1),
		"deep.yaml":                 strings.Repeat("[", limit.Nesting+1) + strings.Repeat("]", limit.Nesting+1),
		"deeper.json":               strings.Repeat(`{"a":`, 100_000),
		"laughs.yaml":               laughs(),
		"long.yaml":                 "a: &a " + strings.Repeat("a", 1<<20) + "\nb: [" + strings.Repeat("*a,", 1000) + "]",
		"k/kustomization.yaml":      "resources: [laughs]",
		"k/laughs":                  laughs(),
		"chart/Chart.yaml":          chart,
		"values/Chart.yaml":         chart,
		"values/values.yaml":        laughs(),
		"rendered/Chart.yaml":       chart,
		"rendered/templates/a.yaml": laughs(),
		"doubled/Chart.yaml":        chart,
		"doubled/templates/a.yaml":  `{{ $s := "a" }}{{ range until 60 }}{{ $s = print $s $s }}{{ end }}`,
		"endless/Chart.yaml":        chart,
		"endless/templates/a.yaml":  `{{ range 1000000 }}{{ range 1000000 }}{{ end }}{{ end }}`,
		"wordy/Chart.yaml":          chart,
		"wordy/templates/a.yaml":    `{{ repeat 40000000 "a" }}`,
		"copies/kustomization.yaml": "resources: [a.yaml]\npatches: [{target: {name: a}, patch: '" + copies + "'}]",
		"copies/a.yaml":             "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}",
		"copies.yaml":               "{apiVersion: gauntlet/v1, kind: Scenario, name: s, cases: [{name: c, expect: {state: admitted}, deploy: [{manifest: copies/a.yaml, patches: [{object: ConfigMap/a, with: " + copies + "}]}]}]}",
		"path.yaml":                 "{apiVersion: gauntlet/v1, kind: Scenario, name: s, cases: [{name: c, deploy: [{manifest: copies/a.yaml}], steps: [{probe: {object: a/ConfigMap/a, equals: a, field: 'a" + strings.Repeat("[0,0]", 40) + "'}}]}]}",
		"bomb.tgz":                  testenv.Pack(t, map[string]string{"web/Chart.yaml": chart, "web/zeros": strings.Repeat("\x00", 101<<20)}),
		"images/many.tar":           manyFiles(NewWithT(t), limit.ArchiveFiles+1),
		"matrix.yaml":               "{apiVersion: gauntlet/v1, kind: Matrix, name: m, scenarios: [fleet-agent-seccomp], profiles: [baseline, restricted], kubernetes: [" + patches + "]}",
	})
	w.Expect(os.CopyFS(w.dir, os.DirFS("testdata/faults/tpl-recursion"))).To(Succeed())
	w.Expect(os.Truncate(w.path("huge.yaml"), 1<<40)).To(Succeed())
	w.Expect(os.Truncate(w.path("huge", "results.json"), 1<<40)).To(Succeed())
	for arguments, refusal := range map[string]string{
		"lint huge.yaml":                       "huge.yaml: its size is over the limit of 32 MB",
		"check huge.yaml":                      "huge.yaml: its size is over the limit of 32 MB",
		"matrix huge.yaml":                     "huge.yaml: its size is over the limit of 32 MB",
		"check /dev/zero":                      "/dev/zero: its size is over the limit of 32 MB",
		"report huge":                          "results.json: its size is over the limit of 1024 MB",
		"check items.yaml":                     "items.yaml:1: the number of lines and items in this document is over the limit",
		"lint documents.yaml":                  "documents.yaml: the number of lines and items in this file is over the limit",
		"lint deep.yaml":                       "deep.yaml:1: the nesting is over the limit",
		"check deeper.json":                    "deeper.json:1: the nesting is over the limit",
		"lint laughs.yaml":                     "what the aliases repeat is over the limit",
		"check long.yaml":                      "long.yaml:2: what the aliases repeat is over the limit",
		"check chart -f laughs.yaml":           "what the aliases repeat is over the limit",
		"check k":                              "what the aliases repeat is over the limit",
		"check values":                         "excessive aliasing",
		"check rendered":                       "excessive aliasing",
		"check tplrec":                         "what its templates compute is over the limit",
		"check doubled":                        "what its templates compute is over the limit of 512 MB of memory",
		"check endless":                        "what its templates compute is over the limit of 10s of processor time",
		"check wordy":                          "what its templates compute is over the limit of 32 MB of text",
		"check copies":                         "what copies builds is over the limit",
		"lint copies.yaml":                     "exceeding the limit",
		"lint path.yaml":                       "what this JSONPath can select is over the limit",
		"check bomb.tgz":                       "larger than the maximum size",
		"run " + reported + " --images=images": "this archive is over the limit",
		"matrix matrix.yaml":                   "more than 20000 cells",
	} {
		command := w.command(strings.Fields(arguments)...)
		capped := exec.Command("prlimit", append([]string{"--data=" + mostBytes, "--cpu=" + mostSeconds}, command.Args...)...)
		capped.Dir = command.Dir
		capped.Env = command.Env
		w.Expect(w.finish(capped)).To(ends(2, refusal), arguments)
	}
}

func TestAChartThatGoesOverALimitOnlyOnAClusterIsWrongInput(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"chart/Chart.yaml":       "{apiVersion: v2, name: web, version: 1.0.0}",
		"chart/templates/a.yaml": compliant("web") + `{{ if lookup "v1" "Namespace" "" "default" }}{{ repeat 40000000 "#" }}{{ end }}`,
	})
	w.Expect(w.run("check", "chart")).To(ends(2, "what its templates compute is over the limit of 32 MB of text"))
}
