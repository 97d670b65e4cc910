package cli

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const referenceIntroduction = `# Commands

This page is generated from each command's help. Do not edit it: change the help, and run ` + "`make docs`" + `.

The flags of ` + "`gauntlet`" + ` itself work with every command. [Running gauntlet](running.md) explains selectors, exit status and variables.
`

// These flags have defaults that depend on the machine.
var (
	parallelDefault    = regexp.MustCompile(`(?m)^( +--parallel .*) \(default \d+\)$`)
	annotationsDefault = regexp.MustCompile(`(?m)^( +--annotations.*) \(default true\)$`)
)

func TestTheReferenceOfCommandsIsCurrent(t *testing.T) {
	w := newWorkplace(t, nil)
	var page strings.Builder
	page.WriteString(referenceIntroduction)
	for _, command := range documentedCommands(newRootCommand()) {
		words := strings.Fields(command.CommandPath())
		help := w.run(append(words[1:], "--help")...)
		w.Expect(help.Status).To(BeZero(), help.Stderr)
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n```\n", command.CommandPath(), helpForReference(help.Stdout))
	}
	file := testenv.Root("docs", "reference", "commands.md")
	if os.Getenv("GAUNTLET_UPDATE_DOCS") == "1" {
		w.Expect(os.WriteFile(file, []byte(page.String()), 0o644)).To(Succeed())
	}
	stored, err := os.ReadFile(file)
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(string(stored)).To(Equal(page.String()), "docs/reference/commands.md is out of date; run make docs")
}

// documentedCommands returns a command and the visible ones below it. It leaves out those for each shell, whose help is Cobra's.
func documentedCommands(command *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{command}
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() && command.Name() != "completion" {
			commands = append(commands, documentedCommands(child)...)
		}
	}
	return commands
}

// helpForReference leaves out the global flags, which the page lists once, and the defaults of this machine.
func helpForReference(help string) string {
	help, _, _ = strings.Cut(help, "\nGlobal Flags:")
	help = parallelDefault.ReplaceAllString(help, "$1 (default: the number of cores, from 2 to 8)")
	help = annotationsDefault.ReplaceAllString(help, "$1")
	return strings.TrimSpace(help)
}
