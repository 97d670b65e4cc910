package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/preflight"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

type preflightFlags struct {
	config, rke2, root string
	agent              bool
}

func newPreflightCommand(global *globalFlags) *cobra.Command {
	options := &preflightFlags{}
	command := &cobra.Command{
		Use:   "preflight --rke2 RELEASE [--config FILE]",
		Short: "Check this machine and RKE2's configuration before RKE2 starts",
		Long: `Check RKE2's configuration against a release, and this machine against both. Nothing is changed.
The exit status is 1 for a violation, and 3 if there is none but something could not be read.`,
		Example: "  gauntlet preflight --config /etc/rancher/rke2/config.yaml --rke2 v1.30.3+rke2r1",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			request, err := options.request()
			if err != nil {
				return err
			}
			found := preflight.Check(request)
			err = global.print(command, found, func(out io.Writer) error {
				printFindings(out, found, request.Release)
				return nil
			})
			switch {
			case len(found.Violations) > 0:
				return exit.Error{Status: exit.Mismatch, Cause: err}
			case len(found.NotChecked) > 0:
				return exit.Error{Status: exit.CouldNotTest, Cause: err}
			default:
				return exit.Untested(err)
			}
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.config, "config", "", "RKE2's configuration `file`, with its drop-ins in FILE.d (default: the machine's own)")
	flags.StringVar(&options.rke2, "rke2", "", "`release` of RKE2, such as v1.30.3+rke2r1")
	flags.StringVar(&options.root, "root", "/", "`folder` that has the machine's files, such as /host in a pod on the node")
	flags.BoolVar(&options.agent, "agent", false, "check for an agent, which needs no etcd user and no admission file")
	return command
}

func (p *preflightFlags) request() (preflight.Request, error) {
	if p.rke2 == "" {
		return preflight.Request{}, errors.New("name the release with --rke2, such as v1.30.3+rke2r1; `rke2 --version` prints it")
	}
	rke2, err := parseRKE2Flag(p.rke2)
	if err != nil {
		return preflight.Request{}, err
	}
	if info, err := os.Stat(p.root); err != nil || !info.IsDir() {
		return preflight.Request{}, fmt.Errorf("--root: %q is not a folder", p.root)
	}
	file := cmp.Or(p.config, filepath.Join(p.root, rke2config.Dir, "config.yaml"))
	config, err := rke2config.Read(file, rke2config.FileSource{Read: limit.ReadFile, List: os.ReadDir})
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		err = fmt.Errorf("%w; name RKE2's configuration file with --config", err)
	}
	return preflight.Request{Config: config, Release: rke2, Agent: p.agent, Root: os.DirFS(p.root)}, err
}

// parseRKE2Flag requires a patch release, since RKE2's profile names and exemptions changed within minors.
func parseRKE2Flag(text string) (release.RKE2, error) {
	rke2, err := release.ParseRKE2(text)
	if err != nil || strings.Count(text, ".") < 2 {
		return release.RKE2{}, fmt.Errorf("--rke2: %q is not a patch release of RKE2; write it like v1.30.3+rke2r1", text)
	}
	return rke2, nil
}

func printFindings(out io.Writer, found preflight.Report, rke2 release.RKE2) {
	list := func(label string, findings []preflight.Finding) {
		for _, finding := range findings {
			headline := strings.TrimSpace(finding.Name() + " " + finding.Origin)
			text := strings.Join([]string{headline, finding.Message, "fix: " + finding.Fix}, "\n")
			fmt.Fprintf(out, "%-5s %s\n", label, strings.ReplaceAll(report.Printable(text), "\n", "\n      "))
		}
	}
	list("FAIL", found.Violations)
	list("WARN", found.Warnings)
	for _, gap := range found.NotChecked {
		fmt.Fprintf(out, "ERROR %s could not be checked\n      %s\n", gap.Object, strings.ReplaceAll(report.Printable(gap.Reason), "\n", "\n      "))
	}
	if len(found.Violations)+len(found.NotChecked) == 0 {
		fmt.Fprintf(out, "Nothing was found that would keep RKE2 %s from running here.\n", rke2)
	}
}
