// Package compat_test holds gauntlet to what its releases promised. Each folder of testdata has files exactly as a release had or wrote them.
package compat_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	. "github.com/onsi/gomega/gstruct"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
)

const (
	module   = "github.com/gauntlet-e2e/gauntlet"
	released = "testdata/4a404d1"
)

func TestTheExampleSuitePassesInAModuleOfItsOwn(t *testing.T) {
	testenv.NeedsCluster(t)
	g := NewWithT(t)
	files := testenv.ReadFiles(t, filepath.Join(released, "suite"))
	// With gauntlet's own requirements, the module needs nothing that is not in Go's cache already.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(testenv.Root(name))
		g.Expect(err).NotTo(HaveOccurred())
		files[name] = strings.Replace(string(content), "module "+module, "module example.com/suite", 1)
	}
	dir := testenv.WriteFiles(t, files)
	for _, arguments := range [][]string{
		{"mod", "edit", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + testenv.Root()},
		{"test", "-count=1", "-vet=off", "."},
	} {
		command := exec.CommandContext(t.Context(), "go", arguments...)
		command.Dir = dir
		output, err := command.CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), string(output))
	}
}

func TestTheScenariosGiveTheSameCases(t *testing.T) {
	g := NewWithT(t)
	loaded, err := scenariofile.Select(nil, []string{filepath.Join(released, "scenarios")})
	g.Expect(err).NotTo(HaveOccurred())
	cases, err := scenariofile.Resolve(loaded, scenariofile.Overrides{})
	g.Expect(err).NotTo(HaveOccurred())
	var ids []string
	for _, c := range cases {
		ids = append(ids, c.ID())
	}
	g.Expect(ids).To(ConsistOf(linesOf(g, "cases.txt")))
}

func TestTheMatricesGiveTheSameCells(t *testing.T) {
	g := NewWithT(t)
	for _, name := range []string{"nightly", "release"} {
		loaded, err := matrix.Load(filepath.Join(released, "scenarios", "matrices", name+".yaml"), release.FallbackKubernetes)
		g.Expect(err).NotTo(HaveOccurred())
		var ids []string
		for _, cell := range loaded.Cells {
			ids = append(ids, cell.ID)
		}
		g.Expect(ids).To(ConsistOf(linesOf(g, name+"-cells.txt")))
	}
}

func linesOf(g Gomega, name string) []string {
	content, err := os.ReadFile(filepath.Join(released, name))
	g.Expect(err).NotTo(HaveOccurred())
	return strings.Fields(string(content))
}

func TestResultsOpenWhole(t *testing.T) {
	g := NewWithT(t)
	for _, name := range []string{"matrix", "check"} {
		source, err := report.Read(filepath.Join(released, "results", name))
		g.Expect(err).NotTo(HaveOccurred())
		expectNothingLost(g, source.File, source.Results)
	}
}

func TestAQualificationOpensWhole(t *testing.T) {
	g := NewWithT(t)
	file := filepath.Join(released, "results", "matrix", "qualification.json")
	var record qualification.Record
	decodeFile(g, file, &record)
	expectNothingLost(g, file, record)
}

func decodeFile[T any](g Gomega, file string, into *T) {
	content, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Unmarshal(content, into)).To(Succeed())
}

// expectNothingLost writes again what was read from a file, and looks for each of the file's values in that.
func expectNothingLost[T any](g Gomega, file string, read T) {
	var stored, rewritten any
	decodeFile(g, file, &stored)
	encoded, err := json.Marshal(read)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Unmarshal(encoded, &rewritten)).To(Succeed())
	g.Expect(rewritten).To(haveAllOf(stored), file)
}

func haveAllOf(stored any) OmegaMatcher {
	switch typed := stored.(type) {
	case map[string]any:
		keys := Keys{}
		for key, value := range typed {
			keys[key] = haveAllOf(value)
		}
		return MatchKeys(IgnoreExtras, keys)
	case []any:
		var items []OmegaMatcher
		for _, item := range typed {
			items = append(items, haveAllOf(item))
		}
		return HaveExactElements(items)
	case nil:
		return BeNil()
	default:
		return Equal(stored)
	}
}
