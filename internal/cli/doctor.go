package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

type checkStatus string

const (
	checkOK checkStatus = "ok"
	// checkMissing is something that only some cases need.
	checkMissing checkStatus = "missing"
	// checkWarning is something that a provider may fail on.
	checkWarning checkStatus = "warning"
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
	var version string
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine can run, and what is missing",
		Long:  "Check this machine without starting a cluster or downloading anything. The exit status is 3 if no case could run.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			assets, err := given(command).Assets()
			if err != nil {
				return err
			}
			kubernetes, err := release.Kubernetes(cmp.Or(version, assets.DefaultKubernetes(command.Context())))
			if err != nil {
				return fmt.Errorf("--kubernetes: %w", err)
			}
			checks := slices.Concat(checkProviders(command.Context(), assets, kubernetes), []doctorCheck{
				checkWritable("cache", assets.Cache, "--cache"),
				checkWritable("temporary folder", os.TempDir(), "TMPDIR"),
				checkSources(command.Context(), assets, kubernetes),
			}, checkEngines(assets))
			err = global.print(command, doctorReport{Checks: checks}, func(out io.Writer) error { return printChecks(out, checks) })
			if slices.ContainsFunc(checks, func(check doctorCheck) bool { return check.Status == checkFailed }) {
				return exit.Error{Status: exit.CouldNotTest, Cause: err}
			}
			return exit.Untested(err)
		},
	}
	command.Flags().StringVar(&version, "kubernetes", "", "`version` to check for (default: that of a case which names none)")
	return command
}

func checkProviders(ctx context.Context, assets asset.Store, kubernetes release.Version) []doctorCheck {
	var checks []doctorCheck
	for _, one := range (provider.Config{Assets: assets}).All() {
		checks = append(checks, checkProvider(ctx, one, kubernetes)...)
	}
	if !slices.ContainsFunc(checks, func(check doctorCheck) bool { return check.Status == checkOK }) {
		checks[0].Status = checkFailed
	}
	return checks
}

// checkProvider returns whether a provider can start a cluster, and then what it may fail on.
func checkProvider(ctx context.Context, one cluster.Provider, kubernetes release.Version) []doctorCheck {
	name := "provider " + one.Name()
	var obstacles []nodes.Obstacle
	err := one.Available(ctx)
	if examiner, ok := one.(nodes.Examiner); ok && err == nil {
		obstacles, err = examiner.Examine(ctx, kubernetes)
	}
	if stocked, ok := one.(nodes.Stocked); ok && err == nil {
		err = stocked.CheckStock(ctx, kubernetes)
	}
	if err != nil {
		return []doctorCheck{{Name: name, Status: checkMissing, Detail: err.Error()}}
	}
	var checks []doctorCheck
	if !slices.ContainsFunc(obstacles, func(obstacle nodes.Obstacle) bool { return obstacle.IsCertain }) {
		var has []string
		for _, capability := range one.Capabilities() {
			has = append(has, string(capability))
		}
		checks = append(checks, doctorCheck{Name: name, Status: checkOK, Detail: "has " + strings.Join(has, ", ")})
	}
	for _, obstacle := range obstacles {
		status := checkWarning
		if obstacle.IsCertain {
			status = checkMissing
		}
		checks = append(checks, doctorCheck{Name: name, Status: status, Detail: obstacle.Error()})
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

// checkSources says where the programs of a version would come from.
func checkSources(ctx context.Context, assets asset.Store, kubernetes release.Version) doctorCheck {
	check := doctorCheck{Name: "kubernetes", Status: checkOK}
	sources := strings.Join(assets.SourceNames(), ", then ")
	switch {
	case assets.HasKubernetes(ctx, kubernetes):
		check.Detail = kubernetes.String() + " is on this machine"
	case !assets.Offline:
		check.Detail = kubernetes.String() + " will be looked for in " + sources
	case sources != "":
		check.Status = checkWarning
		check.Detail = fmt.Sprintf("%s is not on this machine, and offline it can come only from %s; to find out, run `gauntlet fetch %[1]s`", kubernetes, sources)
	default:
		check.Status = checkFailed
		check.Detail = kubernetes.String() + " is not on this machine, which is offline; use --mirror or --binaries, or install micromamba"
	}
	var cached []string
	for _, version := range assets.CachedKubernetes("kube-apiserver") {
		cached = append(cached, version.String())
	}
	if len(cached) > 0 {
		check.Detail += "; the cache has " + strings.Join(cached, ", ")
		// Cases that name one of these can run.
		if check.Status == checkFailed {
			check.Status = checkMissing
		}
	}
	return check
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
