package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/existing"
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
	controllers       bool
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
	flags.BoolVar(&f.controllers, "controllers", false, "have the real controllers make every pod, also where dry runs would do")
	flags.DurationVar(&f.stableFor, "stable-for", timeout.Config{}.WithDefaults().StableFor, "how long pods must stay up, with no restart, to be ready")
	flags.IntVar(&f.parallel, "parallel", defaultParallel(), "`number` of clusters to run at once, as far as they fit in memory")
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
	e = &execute.Execution{Terms: f.Terms, Output: global.output, Parallel: f.parallel, UsesControllers: f.controllers}
	if e.Settings, e.Candidates, err = f.settings(command); err != nil {
		return nil, err
	}
	e.Settings.Timeouts.StableFor = f.stableFor
	e.Settings.FullEvidence = f.evidence == evidenceFull
	// Without the flag the time-outs stay unset, so that an emulated node can use longer defaults.
	if command.Flags().Changed("timeout") {
		e.Settings.Timeouts.Settle = f.settle
		e.Settings.Timeouts.Connect = f.settle
	}
	if e.Settings.Rancher, err = f.rancherOptions(command); err != nil {
		return nil, err
	}
	return e, cmp.Or(f.useExisting(command, e), f.useKept(command, e))
}

// useKept applies --cluster.
func (f *executionFlags) useKept(command *cobra.Command, e *execute.Execution) error {
	if f.cluster == "" {
		return nil
	}
	if command.Flags().Changed("keep") || f.provider != provider.Auto && f.provider != e.Settings.Kept.Name() {
		return errors.New("--cluster names a local cluster that is kept already; leave --keep and --provider out")
	}
	return e.UseKept(f.cluster)
}

func defaultParallel() int {
	return min(max(runtime.GOMAXPROCS(0), 2), 8)
}

func acceptancesOf(names []string) (acceptances []verdict.Acceptance) {
	for _, name := range names {
		acceptances = append(acceptances, verdict.Acceptance{Name: name})
	}
	return acceptances
}

// termsFlags say which skips and waivers a run may have and still succeed.
type termsFlags struct {
	resultfile.Terms
}

func (f *termsFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.Strict, "strict", false, "allow no waiver: exit with 3 for a skip or an accepted gap, and with 1 for a workload that needs an exemption")
	command.Flags().BoolVar(&f.AllowSkips, "allow-skips", false, "exit with 0 even if some cases could not run here")
}

// fixFlags belong to check and repro.
type fixFlags struct {
	fix, keepPods bool
}

func (f *fixFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.fix, "fix", false, "propose the least change that gets the workloads through, and try it")
	command.Flags().BoolVar(&f.keepPods, "keep-pods", false, "with --fix, take nothing from a pod: for a program that needs root, or whatever else it asks for")
}

func (f *fixFlags) checkFix() error {
	if f.keepPods && !f.fix {
		return errors.New("--keep-pods is about a fix; add --fix, or leave it out")
	}
	return nil
}

// existingFlags name the user's own cluster.
type existingFlags struct {
	kubeconfig, context string
	// existingVersion is set by useExisting, which asks the cluster.
	existingVersion release.Version
}

func (e *existingFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&e.kubeconfig, "kubeconfig", "", "`file` with the cluster for --provider existing; KUBECONFIG is never read")
	flags.StringVar(&e.context, "context", "", "`name` of that cluster's context; the current one is never assumed")
}

// useExisting makes the user's own cluster the only candidate, if --provider chooses it.
func (f *executionFlags) useExisting(command *cobra.Command, e *execute.Execution) error {
	own := existing.Provider{Kubeconfig: f.kubeconfig, Context: f.context}
	if f.provider != own.Name() {
		if own != (existing.Provider{}) {
			return errors.New("--kubeconfig and --context are for a cluster of your own; add --provider existing")
		}
		return nil
	}
	for _, flag := range []string{"keep", "images", "stand-ins"} {
		if command.Flags().Changed(flag) {
			return fmt.Errorf("--%s does not go with --provider existing, which leaves your cluster as it was; leave it out", flag)
		}
	}
	_, err := own.Config()
	if err == nil {
		own.Kubeconfig, err = filepath.Abs(own.Kubeconfig)
	}
	if err != nil {
		return err
	}
	if f.existingVersion, err = own.Version(command.Context()); err != nil {
		return exit.Untested(err)
	}
	e.Settings.Existing = own
	e.Settings.Timeouts.Cleanup = execute.ExistingCleanup
	e.Candidates = []cluster.Provider{own}
	// Every group of cases runs on the same cluster.
	e.Parallel = 1
	return nil
}

// rancherFlags name the user's own Rancher server. Its credentials have no flag, since other users can read a command line.
type rancherFlags struct {
	rancherURL, rancherCA string
}

func (r *rancherFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&r.rancherURL, "rancher-url", "",
		"`address` of a Rancher server to import into, with GAUNTLET_RANCHER_TOKEN or GAUNTLET_RANCHER_PASSWORD (GAUNTLET_RANCHER_URL)")
	flags.StringVar(&r.rancherCA, "rancher-ca", "", "`file` with that server's authority, in PEM (GAUNTLET_RANCHER_CA)")
}

func (r *rancherFlags) rancherOptions(command *cobra.Command) (rancher.Options, error) {
	options := rancher.Options{
		URL:   given(command).Setting("rancher-url"),
		Token: strings.TrimSpace(os.Getenv("GAUNTLET_RANCHER_TOKEN")), Password: os.Getenv("GAUNTLET_RANCHER_PASSWORD"),
	}
	address, err := url.Parse(options.URL)
	switch {
	case options.URL == "" && r.rancherCA != "":
		return options, errors.New("--rancher-ca is for a server of your own; add --rancher-url")
	case options.URL == "":
		return rancher.Options{}, nil
	// The error does not quote the URL, which may be that of an import manifest and hold its token.
	case err != nil || !weburl.Is(options.URL) || address.User != nil || address.RawQuery != "" || strings.Contains(address.Path, "/import/"):
		return options, errors.New("--rancher-url must be the server's address alone, such as https://rancher.example.com")
	case options.Token == "" && options.Password == "":
		return options, errors.New("--rancher-url needs an API key in GAUNTLET_RANCHER_TOKEN, or admin's password in GAUNTLET_RANCHER_PASSWORD")
	}
	options.Authority, err = given(command).Authority("rancher-ca")
	return options, err
}
