package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
)

type checkFlags struct {
	executionFlags
	fixFlags
	kubernetes, profiles, exempt []string
	namespace, admissionConfig   string
	chart                        check.ChartOptions
	annotations                  bool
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
	flags := command.Flags()
	flags.StringSliceVar(&options.kubernetes, "kubernetes", nil, "Kubernetes `versions`, such as 1.30,1.34")
	flags.StringArrayVar(&options.profiles, "profile", nil, "`profiles`; a list combines them, and each repeat of the flag is another cluster (default restricted)")
	flags.StringVarP(&options.namespace, "namespace", "n", "", "`namespace` for objects that name none")
	flags.StringSliceVar(&options.exempt, "exempt-namespace", nil, "`namespaces` that the cluster exempts")
	flags.StringVar(&options.admissionConfig, "admission-config", "", "the API server's admission `file`, in the place of the profile's")
	flags.StringArrayVarP(&options.chart.ValuesFiles, "values", "f", nil, "`file` of values for a chart; can be repeated")
	flags.StringArrayVar(&options.chart.Set, "set", nil, "`key=value` for a chart, as with helm; can be repeated")
	flags.StringVar(&options.chart.Release, "release", "", "`name` of a chart's release (default the chart's)")
	flags.StringVar(&options.chart.Repository, "repo", "", "`URL` of the repository that has the named chart")
	flags.StringVar(&options.chart.Version, "version", "", "`version` of a chart from a repository or a registry")
	flags.BoolVar(&options.annotations, "annotations", os.Getenv("GITHUB_ACTIONS") == "true", "print GitHub's annotations; on by default in GitHub Actions")
	completeWith(command, "profile", profile.Names())
	return command
}

func (f *checkFlags) run(command *cobra.Command, global *globalFlags, paths []string) error {
	e, err := f.prepare(command, global)
	if err = errors.Join(err, f.checkFix(), check.RefuseHiddenSettings(f.chart.Set)); err != nil {
		return err
	}
	targets, err := f.targets(len(e.Candidates) == 1 && e.Candidates[0].Capabilities().Has(capability.Node))
	if err != nil {
		return err
	}
	return check.Run(command.Context(), e, check.Options{
		Request: check.Request{Paths: paths, Stdin: command.InOrStdin(), Namespace: f.namespace, Chart: f.chart, Artifacts: f.artifacts},
		Targets: targets, Fix: f.fix, KeepPods: f.keepPods, Annotations: f.annotations,
		Version: buildVersion(), RerunFlags: rerunFlags(command, "kubernetes", "profile", "annotations"),
	})
}

// targets returns a cluster for each version and each --profile. Where there are nodes, workloads must become Ready.
func (f *checkFlags) targets(providerHasNodes bool) (targets []check.Target, err error) {
	base := profile.Request{ExemptNamespaces: f.exempt}
	for _, namespace := range f.exempt {
		if err := manifest.ValidateNamespace(namespace); err != nil {
			return nil, fmt.Errorf("--exempt-namespace: %w", err)
		}
	}
	if f.admissionConfig != "" {
		if base.AdmissionFile, err = admission.ReadFile(f.admissionConfig, limit.ReadFile); err != nil {
			return nil, fmt.Errorf("--admission-config: %w", err)
		}
	}
	if slices.Contains(f.kubernetes, "") || slices.Contains(f.profiles, "") {
		return nil, errors.New("--kubernetes or --profile has an empty value; fill it in or leave it out")
	}
	for _, version := range orUnset(f.kubernetes) {
		for _, names := range orUnset(f.profiles) {
			target, err := f.target(base, version, names)
			if err != nil {
				return nil, err
			}
			if providerHasNodes || target.Profile.Needs().Has(capability.Node) || target.Profile.Has(profile.SELinux) {
				target.State = result.Ready
			}
			if !slices.ContainsFunc(targets, func(other check.Target) bool { return other.Name() == target.Name() }) {
				targets = append(targets, target)
			}
		}
	}
	return targets, nil
}

func orUnset(values []string) []string {
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

// target returns the cluster for one value of --kubernetes and one of --profile. Either may be empty.
func (f *checkFlags) target(base profile.Request, version, names string) (target check.Target, err error) {
	target = check.Target{State: result.Admitted, IsExisting: f.existingVersion != release.Version{}, Accept: f.acceptances()}
	flags := overrideFlags{kubernetes: strings.TrimSpace(version), namespace: f.namespace}
	if version != "" {
		target.Flags = append(target.Flags, "--kubernetes="+version)
	} else if target.IsExisting {
		flags.kubernetes = f.existingVersion.String()
	}
	if names != "" {
		flags.profiles = strings.Split(strings.ReplaceAll(names, " ", ""), ",")
		target.Flags = append(target.Flags, "--profile="+names)
	}
	if target.Cluster, target.Request, err = flags.describeCluster(base); err != nil {
		return target, err
	}
	if target.IsExisting && names == "" && len(base.ExemptNamespaces) == 0 && base.AdmissionFile == nil {
		target.Profile.AsFound = true
		return target, nil
	}
	if target.Profile, err = profile.Resolve(target.Request); err != nil && strings.Contains(names, ",") {
		err = fmt.Errorf("%w. For a cluster of each, repeat --profile", err)
	}
	return target, cmp.Or(err, scenariofile.CheckEnforces(base.AdmissionFile, target.Profile))
}
