package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/policies"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/impact"
)

type impactFlags struct {
	kubectlFlags
	policyFlags
	admissionFlags
	target               overrideFlags
	namespaces, accepted []string
	artifacts            string
	strict               bool
}

func newImpactCommand(global *globalFlags) *cobra.Command {
	options := &impactFlags{}
	command := &cobra.Command{
		Use:   "impact [DUMP... | -]",
		Short: "Say what would break if a cluster were hardened, and write the files that harden it",
		Long: `Read a live cluster, or what kubectl get or kubectl cluster-info dump wrote of one. Send every pod that it would have to create again
to a local API server with the hardening. On your cluster it only gets and lists, and it reads no Secret.
The artifacts folder gets report.html, results.json, junit.xml and results.sarif, and three files that have been tried:
namespace-labels.yaml, admission.yaml and rancher-psact.yaml.
The exit status is 0 if nothing breaks, 1 if something does, and 3 if something could not be read or judged.`,
		Example: `  gauntlet impact --context prod --profile rke2-cis
  gauntlet impact dump.json --profile restricted --kubernetes 1.34 --policy policies/
  kubectl gauntlet impact -n shop -n data
  ` + impact.DumpCommand + ` | gauntlet impact -`,
		RunE: func(command *cobra.Command, paths []string) error {
			return execute.WithoutEarlierReports(options.artifacts, false, func() error { return options.run(command, global, paths) })
		},
	}
	options.kubectlFlags.register(command)
	options.policyFlags.register(command)
	options.admissionFlags.register(command)
	flags := command.Flags()
	flags.StringSliceVar(&options.target.profiles, "profile", nil, "`profiles` of the target; a list combines them (default restricted)")
	flags.StringVar(&options.target.kubernetes, "kubernetes", "", "Kubernetes `version` of the target (default the cluster's own)")
	flags.StringVar(&options.target.rke2, "rke2", "", "`release` of RKE2, such as v1.30.3+rke2r1; it sets the version of Kubernetes, and the default profile is rke2-cis")
	flags.StringSliceVarP(&options.namespaces, "namespace", "n", nil, "`namespaces` to look at (default all)")
	flags.BoolP("all-namespaces", "A", false, "look at all namespaces, which is the default")
	flags.StringVar(&options.artifacts, "artifacts", "artifacts", "`folder` for results, evidence and the proposed files")
	flags.StringArrayVar(&options.accepted, "accept-unchecked", nil, "let the gaps of this `kind, object or path` stand; can be repeated")
	flags.BoolVar(&options.strict, "strict", false, "allow no waiver: exit with 3 for an accepted gap, and with 1 for a workload that needs an exemption")
	command.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	completeWith(command, "profile", profile.Choices())
	return command
}

func (f *impactFlags) run(command *cobra.Command, global *globalFlags, paths []string) error {
	source, err := f.source(command, paths)
	if err != nil {
		return err
	}
	e := &execute.Execution{Output: global.output, Parallel: defaultParallel()}
	e.Terms.Strict = f.strict
	clusters := clusterFlags{provider: local.Provider{}.Name(), artifacts: f.artifacts}
	if e.Settings, e.Candidates, err = clusters.settings(command); err != nil {
		return err
	}
	interrupts := execute.WatchInterrupts(command.Context())
	targetFor := func(version release.Version) (impact.Target, error) {
		return f.targetFor(version, e.Fetcher(interrupts.Stop))
	}
	// A wrong flag should not wait for a large dump. The version may yet make a profile wrong.
	f.target.defaultKubernetes = defaultKubernetes(command)
	if _, err := f.target.parse(); err != nil {
		return err
	}
	results, err := impact.Run(interrupts, e, impact.Options{
		Source: source, Target: targetFor, Accept: acceptancesOf(f.accepted), Version: buildVersion(),
		Rerun: slices.Concat([]string{"gauntlet", "impact"}, paths, rerunFlags(command, "namespace", "all-namespaces", "token", "username", "password")),
	})
	if results.Results != nil && global.output == display.JSON {
		return cmp.Or(exit.Untested(report.JSON(command.OutOrStdout(), results)), err)
	}
	return err
}

func (f *impactFlags) source(command *cobra.Command, paths []string) (source impact.Source, err error) {
	source = impact.Source{Paths: paths, Stdin: command.InOrStdin(), Namespaces: f.namespaces, HasPolicies: len(f.policies) > 0}
	for _, namespace := range f.namespaces {
		if err := manifest.ValidateNamespace(namespace); err != nil {
			return source, fmt.Errorf("--namespace: %w", err)
		}
	}
	switch given := f.firstGiven(); {
	case slices.Contains(paths, ""), slices.Contains(f.accepted, ""):
		return source, errors.New("a path or --accept-unchecked is empty; fill it in or leave it out")
	case len(paths) > 0 && given != "":
		return source, fmt.Errorf("--%s is for a live cluster, and %s is a dump; leave one out", given, paths[0])
	case len(paths) == 0:
		source.Config, source.Context, err = f.load()
	}
	return source, err
}

// targetFor returns the hardening that the flags describe, for a cluster of a version.
func (f *impactFlags) targetFor(version release.Version, fetch chart.Fetch) (target impact.Target, err error) {
	flags := f.target
	target.IsVersionNamed = flags.kubernetes != "" || flags.rke2 != "" || profile.KubernetesOf(flags.profiles) != ""
	if !target.IsVersionNamed && version != (release.Version{}) {
		flags.kubernetes = version.Series()
	}
	if len(flags.profiles) == 0 && flags.rke2 != "" {
		flags.profiles = []string{string(profile.RKE2CIS)}
	}
	base, err := f.request()
	if err != nil {
		return target, err
	}
	if target.Cluster, target.Request, err = flags.describeCluster(base); err != nil {
		return target, err
	}
	if target.Profile, err = profile.Resolve(target.Request); err != nil {
		return target, err
	}
	if needs := target.Profile.Needs(); needs.Has(capability.Node) || needs.Has(capability.SELinux) {
		return target, errors.New("--profile: impact judges admission, and cis and selinux are about nodes; use another, such as rke2-cis")
	}
	target.Policies, err = f.readPolicies(policies.Reader{Kubernetes: target.Kubernetes, Fetch: fetch})
	return target, cmp.Or(err, scenariofile.CheckEnforces(base.AdmissionFile, target.Profile))
}
