package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

// overrideFlags override what the scenarios say.
type overrideFlags struct {
	kubernetes, rke2, namespace string
	profiles, components        []string
	// These are not flags: the command sets them. existing is the version of the user's own cluster.
	existing          release.Version
	defaultKubernetes string
	recording         bool
	accept            []verdict.Acceptance
}

func (o *overrideFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.kubernetes, "kubernetes", "", "Kubernetes `version` for every case, such as 1.30 or 1.30.3")
	flags.StringVar(&o.rke2, "rke2", "", "`release` of RKE2 for every case, such as v1.30.3+rke2r1; it sets the version of Kubernetes")
	flags.StringSliceVar(&o.profiles, "profile", nil, "`profiles` for every case; a list combines them")
	flags.StringArrayVar(&o.components, "component", nil, "`name=version` of a component, for every case that deploys it")
	flags.StringVarP(&o.namespace, "namespace", "n", "", "`namespace` for objects that name none")

	var minors []string
	for _, pin := range release.Pins() {
		minors = append(minors, pin.Kubernetes.Series())
	}
	completeWith(command, "kubernetes", minors)
	completeWith(command, "profile", profile.Choices())
}

// resolve returns the cases that the arguments name, ready to run.
func (o *overrideFlags) resolve(selectors []string, fetch func(asset.File) ([]byte, error)) ([]scenario.Case, error) {
	overrides, err := o.parse()
	if err != nil {
		return nil, err
	}
	selected, err := builtin.Select(selectors)
	if err != nil {
		return nil, err
	}
	overrides.Fetch = fetch
	cases, err := scenariofile.Resolve(selected, overrides)
	for name := range overrides.Components {
		isNamed := func(one result.Component) bool { return one.Name == name }
		if err == nil && !slices.ContainsFunc(cases, func(c scenario.Case) bool { return slices.ContainsFunc(c.Components, isNamed) }) {
			return nil, fmt.Errorf("--component: no selected case deploys %q; check the name", name)
		}
	}
	return cases, err
}

// resolveOne is resolve for a selector that must name a single case.
func (o *overrideFlags) resolveOne(selector string, fetch func(asset.File) ([]byte, error)) (scenario.Case, error) {
	cases, err := o.resolve([]string{selector}, fetch)
	if err != nil {
		return scenario.Case{}, err
	}
	if len(cases) > 1 {
		return scenario.Case{}, fmt.Errorf("%s has %d cases; name one, such as %s", selector, len(cases), cases[0].Selector)
	}
	return cases[0], nil
}

func (o *overrideFlags) parse() (scenariofile.Overrides, error) {
	overrides := scenariofile.Overrides{
		Namespace: o.namespace, AnyPatch: !release.NamesPatch(o.kubernetes),
		Existing: o.existing, DefaultKubernetes: o.defaultKubernetes, Recording: o.recording, AcceptUnchecked: o.accept,
	}
	var faults []error
	check := func(flag string, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("--%s: %w", flag, err))
		}
	}
	if o.kubernetes != "" {
		var err error
		overrides.Kubernetes, err = release.Kubernetes(o.kubernetes)
		check("kubernetes", err)
	}
	if o.rke2 != "" {
		var err error
		if overrides.RKE2, err = parseRKE2Flag(o.rke2); err == nil && o.kubernetes != "" {
			err = errors.New("--rke2 sets the version of Kubernetes; leave --kubernetes out")
		}
		faults = append(faults, err)
		overrides.Kubernetes = overrides.RKE2.Kubernetes
		overrides.AnyPatch = false
	}
	for _, text := range o.profiles {
		name, err := profile.ParseName(text)
		overrides.Profiles = append(overrides.Profiles, name)
		check("profile", err)
	}
	overrides.Components = map[string]string{}
	for _, text := range o.components {
		name, version, err := scenariofile.ParseComponent(text)
		overrides.Components[name] = version
		check("component", err)
	}
	if o.namespace != "" {
		check("namespace", manifest.ValidateNamespace(o.namespace))
	}
	return overrides, errors.Join(faults...)
}

// describeCluster returns the cluster that the flags describe without a scenario, and the request to resolve its profile from.
func (o *overrideFlags) describeCluster(request profile.Request) (scenario.Cluster, profile.Request, error) {
	if o.rke2 == "" {
		o.kubernetes = cmp.Or(o.kubernetes, profile.KubernetesOf(o.profiles), o.defaultKubernetes)
	}
	overrides, err := o.parse()
	request.Kubernetes = overrides.Kubernetes
	request.Names = overrides.Profiles
	request.RKE2 = overrides.RKE2
	return scenario.Cluster{Kubernetes: overrides.Kubernetes, AnyPatch: overrides.AnyPatch}, request, err
}
