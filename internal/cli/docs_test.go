package cli

import (
	"io/fs"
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

// exampleOf returns the first YAML block of a page that has a text.
func exampleOf(t *testing.T, page, text string) string {
	for _, block := range blocksOf(t, page, "yaml") {
		if strings.Contains(block, text) {
			return block
		}
	}
	t.Fatalf("%s has no example with %q", page, text)
	return ""
}

// pagesOfTheManual returns the text of every page by its path, with the pages outside docs that link to them.
func pagesOfTheManual(t *testing.T) map[string]string {
	g := NewWithT(t)
	paths := []string{testenv.Root("README.md"), testenv.Root("CHANGELOG.md"), testenv.Root("artifacts", "README.md")}
	g.Expect(filepath.WalkDir(testenv.Root("docs"), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	})).To(Succeed())
	pages := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		pages[filepath.Clean(path)] = string(text)
	}
	return pages
}

// filesOfTheGuides returns the files that the guides ask their reader to save.
func filesOfTheGuides(t *testing.T) map[string]string {
	return map[string]string{
		"web.yaml":          blocksOf(t, "guides/getting-started.md", "yaml")[0],
		"web.scenario.yaml": blocksOf(t, "guides/write-a-scenario.md", "yaml")[0],
		"my-nightly.yaml":   blocksOf(t, "guides/run-a-matrix.md", "yaml")[0],
	}
}

// TestGettingStarted runs the commands in the first guides' console blocks, and looks for each line that they show.
func TestGettingStarted(t *testing.T) {
	w := newWorkplace(t, filesOfTheGuides(t))
	var last finished
	for _, page := range []string{"guides/getting-started.md", "guides/write-a-scenario.md", "guides/run-a-matrix.md"} {
		for line := range strings.Lines(strings.Join(blocksOf(t, page, "console"), "")) {
			if command, isCommand := strings.CutPrefix(line, "$ gauntlet "); isCommand {
				last = w.run(strings.Fields(command)...)
				w.Expect(last.Status).To(BeNumerically("<", exit.BadInput), last.Stderr)
			} else if line != "...\n" {
				w.Expect(last.Stdout).To(ContainSubstring(line), page)
			}
		}
	}
}

func TestTheManualsFilesLoad(t *testing.T) {
	const header = "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\n"
	files := filesOfTheGuides(t)
	files["matrix.yaml"] = blocksOf(t, "reference/matrices.md", "yaml")[0]
	files["whole.yaml"] = blocksOf(t, "reference/scenarios.md", "yaml")[0]
	files["steps.yaml"] = header + "deploy: [{manifest: web.yaml, namespace: app}]\n" + exampleOf(t, "reference/scenarios.md", "steps:")
	files["nodes.yaml"] = header + "cases: [{name: c, expect: {state: ready}}]\n" + exampleOf(t, "reference/scenarios.md", "staticPods:")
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
	texts := pagesOfTheManual(t)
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

var (
	markdownLinkPattern = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchorPattern  = regexp.MustCompile(`[^a-z0-9 _-]`)
)

// anchorsOf returns the anchors that GitHub gives to a page's headings.
func anchorsOf(page string) (anchors []string) {
	prose := codeBlockPattern.ReplaceAllString(page, "")
	for _, heading := range headingPattern.FindAllStringSubmatch(prose, -1) {
		words := notInAnchorPattern.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheManualHasATarget(t *testing.T) {
	g := NewWithT(t)
	pages := pagesOfTheManual(t)
	checked := 0
	for path, text := range pages {
		prose := codeBlockPattern.ReplaceAllString(text, "")
		for _, link := range markdownLinkPattern.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, hasAnchor := strings.Cut(link[1], "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			g.Expect(target).To(BeAnExistingFile(), "%s links to %s", path, link[1])
			if hasAnchor {
				g.Expect(anchorsOf(pages[target])).To(ContainElement(anchor), "%s links to %s", path, link[1])
			}
			checked++
		}
	}
	g.Expect(checked).To(BeNumerically(">", 100))
}
