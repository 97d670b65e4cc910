package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/policies"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
)

type checkFlags struct {
	executionFlags
	fixFlags
	policyFlags
	admissionFlags
	kubernetes, profiles []string
	namespace, rke2      string
	defaultKubernetes    string
	with                 []string
	chart                check.ChartOptions
	annotations, watch   bool
}

func newCheckCommand(global *globalFlags) *cobra.Command {
	options := &checkFlags{}
	command := &cobra.Command{
		Use:   "check PATH... | -",
		Short: "Check manifests, charts and kustomizations on a hardened cluster, with no scenario",
		Long: `Deploy files, folders, Helm charts, kustomizations or standard input, and require every workload to be admitted; on a provider
with nodes, to be Ready. The artifacts folder gets results.json, junit.xml and results.sarif.
The exit status is 0 if all got through, 1 if there is a violation, with or without --fix, and 3 if something could not be tested.
Anything in the input that may make or refuse a pod, and that nothing judged, is a gap and exits with 3 until --accept-unchecked names it.`,
		Example: `  gauntlet check ./chart -f ci-values.yaml -n app
  gauntlet check deploy --kubernetes 1.30,1.34 --profile restricted --profile openshift-4
  gauntlet check ./chart --with ./chart-crds --policy customer/policies --fix
  gauntlet check ./chart --each-values 'ci/*-values.yaml' --watch
  helm template ./chart | gauntlet check - --fix`,
		Args: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 || slices.Contains(paths, "") {
				return fmt.Errorf("name a file or a folder, or - for standard input; see %s --help", command.CommandPath())
			}
			return nil
		},
		RunE: func(command *cobra.Command, paths []string) error {
			return execute.WithoutEarlierReports(options.artifacts, false, func() error { return options.run(command, global, paths) })
		},
	}
	options.executionFlags.register(command)
	options.fixFlags.register(command)
	options.policyFlags.register(command)
	options.admissionFlags.register(command)
	flags := command.Flags()
	flags.StringSliceVar(&options.kubernetes, "kubernetes", nil, "Kubernetes `versions`, such as 1.30,1.34")
	flags.StringVar(&options.rke2, "rke2", "", "`release` of RKE2, such as v1.30.3+rke2r1; it sets the version of Kubernetes, and the default profile is rke2-cis")
	flags.StringArrayVar(&options.profiles, "profile", nil, "`profiles`; a list combines them, and each repeat of the flag is another cluster (default restricted)")
	flags.StringVarP(&options.namespace, "namespace", "n", "", "`namespace` for objects that name none")
	flags.StringArrayVarP(&options.chart.ValuesFiles, "values", "f", nil, "`file` of values for a chart; can be repeated")
	flags.StringArrayVar(&options.chart.Set, "set", nil, "`key=value` for a chart, as with helm; can be repeated")
	flags.StringArrayVar(&options.chart.SetString, "set-string", nil, "`key=value` whose value stays text, as with helm; can be repeated")
	flags.StringArrayVar(&options.chart.SetJSON, "set-json", nil, "`key=JSON` for a chart, as with helm; can be repeated")
	flags.StringArrayVar(&options.chart.SetFile, "set-file", nil, "`key=file` whose value is the file's content, as with helm; can be repeated")
	flags.StringArrayVar(&options.chart.EachValues, "each-values", nil, "`pattern` for files of values, such as 'ci/*-values.yaml'; each file makes a case")
	flags.StringSliceVarP(&options.chart.APIVersions, "api-versions", "a", nil, "`APIs` that a chart finds in its Capabilities, such as monitoring.coreos.com/v1")
	flags.StringArrayVar(&options.with, "with", nil, "`path` of a chart or of manifests to install first, such as a chart of CRDs; can be repeated")
	flags.BoolVar(&options.watch, "watch", false, "keep the cluster, and check again whenever a file changes")
	flags.StringVar(&options.chart.Release, "release", "", "`name` of a chart's release (default the chart's)")
	flags.StringVar(&options.chart.Repository, "repo", "", "`URL` of the repository that has the named chart")
	flags.StringVar(&options.chart.Version, "version", "", "`version` of a chart from a repository or a registry")
	flags.BoolVar(&options.annotations, "annotations", os.Getenv("GITHUB_ACTIONS") == "true", "print GitHub's annotations; on by default in GitHub Actions")
	completeWith(command, "profile", profile.Choices())
	return command
}

func (f *checkFlags) run(command *cobra.Command, global *globalFlags, paths []string) error {
	e, err := f.prepare(command, global)
	if err = errors.Join(err, f.checkFix(), check.RefuseHiddenSettings(slices.Concat(f.chart.Set, f.chart.SetString, f.chart.SetJSON))); err != nil {
		return err
	}
	if f.watch && (slices.Contains(paths, "-") || f.cluster != "" || f.kubeconfig != "") {
		return errors.New("--watch needs files, and starts a cluster of its own; leave out -, --cluster and --provider existing")
	}
	f.defaultKubernetes = defaultKubernetes(command)
	interrupts := execute.WatchInterrupts(command.Context())
	f.chart.Fetch = chartFetcher(e.Fetcher(interrupts.Stop))
	prepare := func() (check.Options, error) {
		targets, err := f.targets(len(e.Candidates) == 1 && e.Candidates[0].Capabilities().Has(capability.Node))
		return check.Options{
			Request: check.Request{Paths: paths, With: f.with, Stdin: command.InOrStdin(), Namespace: f.namespace, Chart: f.chart, Artifacts: f.artifacts},
			Targets: targets, Fix: f.fix, KeepPods: f.keepPods, Annotations: f.annotations,
			Version: buildVersion(), RerunFlags: rerunFlags(command, "kubernetes", "profile", "annotations", "each-values", "watch"),
		}, err
	}
	if f.watch {
		return check.Watch(interrupts, e, slices.Concat(paths, f.namedFiles()), prepare, command.ErrOrStderr())
	}
	options, err := prepare()
	if err != nil {
		return err
	}
	return check.Run(interrupts, e, options)
}

// chartFetcher downloads charts. One that cannot be had is not the input's fault.
func chartFetcher(fetch chart.Fetch) chart.Fetch {
	return func(file asset.File) ([]byte, error) {
		content, err := fetch(file)
		return content, exit.Untested(err)
	}
}

// namedFiles returns the files and folders that the flags name.
func (f *checkFlags) namedFiles() []string {
	files := slices.Concat(f.with, f.policies, f.policyValues, f.chart.ValuesFiles)
	if f.admissionConfig != "" {
		files = append(files, f.admissionConfig)
	}
	settings, _ := chart.ReadSettings(chart.SetFile, f.chart.SetFile) // the check reports a fault
	for _, setting := range settings {
		files = slices.AppendSeq(files, maps.Keys(setting.Files))
	}
	for _, pattern := range f.chart.EachValues {
		matches, _ := filepath.Glob(pattern) // as above
		files = append(files, matches...)
	}
	return files
}

// targets returns a cluster for each version and each --profile. Where there are nodes, workloads must become Ready.
func (f *checkFlags) targets(providerHasNodes bool) (targets []check.Target, err error) {
	base, err := f.request()
	if err != nil {
		return nil, err
	}
	if slices.Contains(f.kubernetes, "") || slices.Contains(f.profiles, "") {
		return nil, errors.New("--kubernetes or --profile has an empty value; fill it in or leave it out")
	}
	for _, version := range orUnset(f.kubernetes) {
		for _, names := range orUnset(f.profiles) {
			target, err := f.target(base, f.versionFor(version, names), names)
			if err != nil {
				return nil, err
			}
			if providerHasNodes || target.Profile.Needs().Has(capability.Node) || target.Profile.Has(profile.SELinux) {
				target.State = result.Ready
			}
			target.StartsEngines = target.State == result.Admitted && !target.IsExisting && f.cluster == ""
			if !slices.ContainsFunc(targets, func(other check.Target) bool { return other.Name() == target.Name() }) {
				targets = append(targets, target)
			}
		}
	}
	return targets, nil
}

// versionFor leaves a release of OpenShift its own version of Kubernetes, as long as another --profile takes the one that was named.
func (f *checkFlags) versionFor(version, names string) string {
	takesAnyVersion := func(names string) bool { return profile.KubernetesOf(splitProfiles(names)) == "" }
	if !takesAnyVersion(names) && slices.ContainsFunc(f.profiles, takesAnyVersion) {
		return ""
	}
	return version
}

func splitProfiles(names string) []string {
	return strings.Split(strings.ReplaceAll(names, " ", ""), ",")
}

func orUnset(values []string) []string {
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

// target returns the cluster for one value of --kubernetes and one of --profile. Either may be empty.
func (f *checkFlags) target(base profile.Request, version, names string) (target check.Target, err error) {
	target = check.Target{State: result.Admitted, IsExisting: f.existingVersion != release.Version{}, Accept: acceptancesOf(f.accepted)}
	flags := overrideFlags{kubernetes: strings.TrimSpace(version), rke2: f.rke2, namespace: f.namespace, defaultKubernetes: f.defaultKubernetes}
	if version != "" {
		target.Flags = append(target.Flags, "--kubernetes="+version)
	} else if target.IsExisting && f.rke2 == "" {
		flags.kubernetes = f.existingVersion.String()
	}
	if names == "" && f.rke2 != "" {
		flags.profiles = []string{string(profile.RKE2CIS)}
	}
	if names != "" {
		flags.profiles = splitProfiles(names)
		target.Flags = append(target.Flags, "--profile="+names)
	}
	if target.Cluster, target.Request, err = flags.describeCluster(base); err != nil {
		return target, err
	}
	reader := policies.Reader{Kubernetes: target.Kubernetes, Namespace: f.namespace, APIVersions: f.chart.APIVersions, Fetch: f.chart.Fetch}
	if target.Request.Policies, err = f.readPolicies(reader); err != nil {
		return target, err
	}
	if target.IsExisting && len(flags.profiles)+len(f.policies) == 0 && len(base.ExemptNamespaces) == 0 && base.AdmissionFile == nil {
		target.Profile.AsFound = true
		return target, nil
	}
	if target.Profile, err = profile.Resolve(target.Request); err != nil && strings.Contains(names, ",") {
		err = fmt.Errorf("%w. For a cluster of each, repeat --profile", err)
	}
	return target, cmp.Or(err, scenariofile.CheckEnforces(base.AdmissionFile, target.Profile))
}
