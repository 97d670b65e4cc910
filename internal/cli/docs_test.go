package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// blocksOf returns the fenced blocks of a page that are in a language.
func blocksOf(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(testenv.Root("docs", page))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, block := range codeBlockPattern.FindAllStringSubmatch(string(text), -1) {
		if block[1] == language {
			blocks = append(blocks, block[2])
		}
	}
	NewWithT(t).Expect(blocks).NotTo(BeEmpty())
	return blocks
}

func gettingStartedFiles(t *testing.T) map[string]string {
	files := blocksOf(t, "getting-started.md", "yaml")
	return map[string]string{"web.yaml": files[0], "web.scenario.yaml": files[1]}
}

func TestGettingStarted(t *testing.T) {
	w := newWorkplace(t, gettingStartedFiles(t))
	var last finished
	for line := range strings.Lines(strings.Join(blocksOf(t, "getting-started.md", "console"), "")) {
		if command, isCommand := strings.CutPrefix(line, "$ gauntlet "); isCommand {
			last = w.run(strings.Fields(command)...)
			w.Expect(last.Status).To(BeNumerically("<", exit.BadInput), last.Stderr)
		} else {
			w.Expect(last.Stdout).To(ContainSubstring(line))
		}
	}
}

func TestTheManualsFilesLoad(t *testing.T) {
	const header = "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\n"
	files := gettingStartedFiles(t)
	files["matrix.yaml"] = blocksOf(t, "matrix.md", "yaml")[0]
	files["whole.yaml"] = blocksOf(t, "scenarios.md", "yaml")[0]
	files["steps.yaml"] = header + "deploy: [{manifest: web.yaml, namespace: app}]\n" + blocksOf(t, "steps.md", "yaml")[0]
	files["nodes.yaml"] = header + "cases: [{name: c, expect: {state: ready}}]\n" + blocksOf(t, "nodes.md", "yaml")[0]
	files["etcd.conf"] = "text"
	files["etcd.cil"] = "(type etcd_t)"
	files["etcd.yaml"] = "{apiVersion: v1, kind: Pod, metadata: {name: etcd}}"
	w := newWorkplace(t, files)
	w.Expect(w.run("lint", "whole.yaml", "steps.yaml")).To(ends(0, ""))
	w.Expect(w.run("lint", "nodes.yaml")).To(ends(0, ""))
	w.Expect(w.run("matrix", "matrix.yaml", "--dry-run")).To(ends(0, "web/refused@1.34,cis+restricted "))
}

var (
	commandLinePattern = regexp.MustCompile("(?m)(?:^ *|`|\\$ |run: |\\| )gauntlet ([a-z][^`#|\n]*)")
	flagPattern        = regexp.MustCompile(`(?:^| )--([a-z][a-z0-9-]*)`)
)

func TestEveryFlagInAnExampleExists(t *testing.T) {
	g := NewWithT(t)
	root := newRootCommand()
	pages, err := filepath.Glob(testenv.Root("docs", "*.md"))
	g.Expect(err).NotTo(HaveOccurred())
	texts := map[string]string{}
	for _, page := range append(pages, testenv.Root("README.md")) {
		text, err := os.ReadFile(page)
		g.Expect(err).NotTo(HaveOccurred())
		texts[page] = string(text)
	}
	for _, command := range root.Commands() {
		texts[command.Name()] = command.Example
	}
	checked := 0
	for where, text := range texts {
		for _, line := range commandLinePattern.FindAllStringSubmatch(text, -1) {
			for _, flag := range flagPattern.FindAllStringSubmatch(line[1], -1) {
				command, _, err := root.Find(strings.Fields(line[1]))
				g.Expect(err).NotTo(HaveOccurred(), where)
				g.Expect(command.Flag(flag[1])).NotTo(BeNil(), "%s: %s", where, line[0])
				checked++
			}
		}
	}
	g.Expect(checked).To(BeNumerically(">", 30))
}
