package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

type checkStatus string

const (
	checkOK checkStatus = "ok"
	// checkMissing is something that only some cases need.
	checkMissing checkStatus = "missing"
	checkFailed  checkStatus = "failed"
)

type doctorCheck struct {
	Name   string      `json:"name"`
	Status checkStatus `json:"status"`
	Detail string      `json:"detail"`
}

type doctorReport struct {
	Checks []doctorCheck `json:"checks"`
}

func newDoctorCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine can run, and what is missing",
		Long:  "Check this machine without starting a cluster or using the network. The exit status is 3 if no case could run.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			assets, err := given(command).Assets()
			if err != nil {
				return err
			}
			checks := slices.Concat(checkProviders(command, assets), checkNodeHost(command.Context()), []doctorCheck{
				checkWritable("cache", assets.Cache, "--cache"),
				checkWritable("temporary folder", os.TempDir(), "TMPDIR"),
				checkSources(assets),
			}, checkEngines(assets))
			err = global.print(command, doctorReport{Checks: checks}, func(out io.Writer) error { return printChecks(out, checks) })
			if slices.ContainsFunc(checks, func(check doctorCheck) bool { return check.Status == checkFailed }) {
				return exit.Error{Status: exit.CouldNotTest, Cause: err}
			}
			return exit.Untested(err)
		},
	}
}

func checkProviders(command *cobra.Command, assets asset.Store) []doctorCheck {
	var checks []doctorCheck
	for _, provider := range planner.Describe(command.Context(), provider.Config{Assets: assets}.All()...) {
		check := doctorCheck{Name: "provider " + provider.Name, Status: checkMissing, Detail: provider.Unavailable}
		if provider.Unavailable == "" {
			var has []string
			for _, capability := range provider.Capabilities {
				has = append(has, string(capability))
			}
			check.Status = checkOK
			check.Detail = "has " + strings.Join(has, ", ")
		}
		checks = append(checks, check)
	}
	if !slices.ContainsFunc(checks, func(check doctorCheck) bool { return check.Status == checkOK }) {
		checks[0].Status = checkFailed
	}
	return checks
}

func checkWritable(name, dir, setting string) doctorCheck {
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(dir, "gauntlet-doctor-"); err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if err != nil {
		return doctorCheck{Name: name, Status: checkFailed, Detail: fmt.Sprintf("%v; name another folder with %s", err, setting)}
	}
	return doctorCheck{Name: name, Status: checkOK, Detail: dir}
}

func checkSources(assets asset.Store) doctorCheck {
	var sources, cached []string
	if assets.Binaries != "" {
		sources = append(sources, assets.Binaries)
	}
	for _, version := range assets.CachedKubernetes("kube-apiserver") {
		cached = append(cached, version.String())
	}
	if len(cached) > 0 {
		sources = append(sources, "the cache ("+strings.Join(cached, ", ")+")")
	}
	sources = append(sources, assets.SourceNames()...)
	if len(sources) == 0 {
		return doctorCheck{Name: "kubernetes", Status: checkFailed, Detail: "offline with an empty cache; use --mirror or --binaries, or install micromamba"}
	}
	return doctorCheck{Name: "kubernetes", Status: checkOK, Detail: "looked for in " + strings.Join(sources, ", then ")}
}

func checkEngines(assets asset.Store) (checks []doctorCheck) {
	for _, engine := range product.HostedEngines() {
		program := engine.Program()
		sources := assets.ProgramSources(program)
		check := doctorCheck{Name: program.Name, Status: checkOK, Detail: program.Version + ", looked for in " + strings.Join(sources, ", then ")}
		if len(sources) == 0 {
			check.Status = checkMissing
			check.Detail = "offline and not in the cache; use --mirror, or install Go, which builds it"
		}
		checks = append(checks, check)
	}
	return checks
}

func printChecks(out io.Writer, checks []doctorCheck) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, check := range checks {
		fmt.Fprintf(table, "%s\t%s\t%s\n", check.Status, check.Name, report.Printable(check.Detail))
	}
	return table.Flush()
}
