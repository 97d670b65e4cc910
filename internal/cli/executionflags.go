package cli

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

const evidenceOutline, evidenceFull = "outline", "full"

// executionFlags belong to the commands that run cases.
type executionFlags struct {
	clusterFlags
	existingFlags
	rancherFlags
	termsFlags
	cluster, evidence string
	accepted          []string
	parallel          int
	settle, stableFor time.Duration
}

func (f *executionFlags) register(command *cobra.Command) {
	f.clusterFlags.register(command)
	f.existingFlags.register(command)
	f.rancherFlags.register(command)
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "`name` of a local cluster from gauntlet up, to use in the place of a new one")
	f.termsFlags.register(command)
	flags.StringVar(&f.evidence, "evidence", evidenceOutline, "`outline or full`: save only the values that a verdict can rest on, or all but those of Secrets")
	completeWith(command, "evidence", []string{evidenceOutline, evidenceFull})
	flags.StringArrayVar(&f.accepted, "accept-unchecked", nil, "let the gaps of this `kind, object or path` stand; can be repeated")
	flags.DurationVar(&f.stableFor, "stable-for", timeout.Config{}.WithDefaults().StableFor, "how long pods must stay up, with no restart, to be ready")
	flags.IntVar(&f.parallel, "parallel", min(max(runtime.GOMAXPROCS(0), 2), 8), "`number` of clusters to run at once, as far as they fit in memory")
	flags.DurationVar(&f.settle, "timeout", timeout.Config{}.WithDefaults().Settle, "how long a case's workloads get to settle")
}

// prepare returns an execution that has no plan yet.
func (f *executionFlags) prepare(command *cobra.Command, global *globalFlags) (e *execute.Execution, err error) {
	if f.parallel < 1 || f.settle <= 0 || f.stableFor <= 0 {
		return nil, errors.New("--parallel, --timeout and --stable-for must be above 0")
	}
	if slices.Contains(f.accepted, "") {
		return nil, errors.New("--accept-unchecked is empty; give it a value or leave it out")
	}
	if f.evidence != evidenceOutline && f.evidence != evidenceFull {
		return nil, errors.New("--evidence is outline or full")
	}
	e = &execute.Execution{Terms: f.Terms, Output: global.output}
	if e.Settings, e.Candidates, err = f.settings(command, global); err != nil {
		return nil, err
	}
	e.Settings.Timeouts.StableFor = f.stableFor
	e.Settings.FullEvidence = f.evidence == evidenceFull
	// The default is longer on an emulated node.
	if command.Flags().Changed("timeout") {
		e.Settings.Timeouts.Settle = f.settle
		e.Settings.Timeouts.Connect = f.settle
	}
	if e.Settings.Rancher, err = f.rancherOptions(command); err != nil {
		return nil, err
	}
	e.Candidates, err = f.useExisting(command, &e.Settings, e.Candidates)
	e.Parallel = f.parallel
	return e, cmp.Or(err, f.useKept(command, e))
}

func (f *executionFlags) acceptances() (acceptances []verdict.Acceptance) {
	for _, name := range f.accepted {
		acceptances = append(acceptances, verdict.Acceptance{Name: name})
	}
	return acceptances
}

// termsFlags say what a run as a whole may get away with.
type termsFlags struct {
	resultfile.Terms
}

func (f *termsFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.Strict, "strict", false, "allow no waiver: exit with 3 for a skip or an accepted gap, and with 1 for a workload that needs an exemption")
	command.Flags().BoolVar(&f.AllowSkips, "allow-skips", false, "exit with 0 even if some cases could not run here")
}
