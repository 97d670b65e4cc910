package scenariofile

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// readSteps makes the case's own deploy and expect its first step, and adds the steps that follow.
func (r *resolver) readSteps() error {
	source := r.definition.source
	var faults []error
	if len(source.Deploy)+len(source.Cluster.Node.StaticPods) > 0 || len(source.Steps) == 0 || len(source.Expect) > 0 {
		faults = append(faults, r.readFirstStep())
	}
	cluster := r.definition.node.Get("cluster")
	for i, step := range source.Steps {
		node := r.definition.node.Get("steps").Items[i]
		if change := node.Get("reconfigure"); change.IsSet() {
			cluster = cluster.Merge(change)
		}
		faults = append(faults, checkExpect(node), r.readStep(step, node, cluster))
		if last := len(r.resolved.Steps) - 1; last >= 0 {
			r.resolved.Steps[last].Written.Step = i + 1
		}
	}
	if !slices.ContainsFunc(r.resolved.Steps, scenario.Step.Checks) {
		faults = append(faults, source.Position.Errorf("the expectation is empty: no step of the case %q has an expect, an assertion, a probe or a helmTest", r.definition.Name))
	}
	return errors.Join(faults...)
}

func (r *resolver) readFirstStep() error {
	source := r.definition.source
	var expectErr error
	static, staticErr := r.renderStatic()
	step, deployErr := r.render(source.Deploy)
	step.Deploy = append(step.Deploy, static...)
	if len(source.Expect) > 0 || len(source.Steps) == 0 {
		expectErr = r.readExpectation(&step, source.Expect, source.Position)
	}
	// A cluster that must refuse to start needs nothing to run.
	if len(source.Deploy)+len(source.Cluster.Node.StaticPods) == 0 && !step.ExpectsRefusedStart() {
		deployErr = source.Position.Errorf("the case %q deploys nothing before its expect; add a deploy entry to it or to the scenario", r.definition.Name)
	}
	r.resolved.Steps = append(r.resolved.Steps, step)
	return errors.Join(staticErr, deployErr, expectErr)
}

// readStep adds one step to the case. cluster holds the cluster's settings as they are after the step.
func (r *resolver) readStep(source stepSource, node, cluster yamlfile.Node) (err error) {
	actions := node.Without("expect", "name").Fields
	if len(actions) > 1 {
		return actions[1].Errorf("this step has both %s and %s; make it two steps", actions[0].Key, actions[1].Key)
	}
	if len(actions) == 0 && len(source.Expect) == 0 {
		return node.Errorf("this step is empty; give it an action, such as deploy, patch, assert or probe, or an expect")
	}
	if err := node.Without("expect", "name").CheckFilled(); err != nil {
		return err
	}
	var step scenario.Step
	for _, action := range actions {
		switch action.Key {
		case "deploy":
			step, err = r.renderStep(action.Value)
		case "uninstall":
			step.Uninstall, err = r.readUninstall(source.Uninstall)
		case "helmTest":
			step.HelmTest, err = r.readHelmTest(source.HelmTest)
		case "rollback":
			step.Rollback, err = r.readRollback(action.Value)
		case "assert":
			step.Assert, err = source.Assert.resolve(action)
		case "absent":
			step.Assert, err = source.Absent.resolve(action)
		case "patch":
			step.Patch, err = source.Patch.resolve()
		case "delete":
			step.Delete, err = source.Delete.resolve()
		case "probe":
			step.Probe, err = source.Probe.resolve(action.Value)
		case "reconfigure":
			step.Reconfigure, err = r.reconfigured(cluster, action.Position)
		}
	}
	step.Name = strings.Join(strings.Fields(source.Name.Value), " ")
	if len(source.Expect) > 0 {
		err = errors.Join(err, r.readExpectation(&step, source.Expect, node.Position))
	}
	r.resolved.Steps = append(r.resolved.Steps, step)
	return err
}

// renderStep renders only the step's own entries, each merged over the case's entry of its name.
func (r *resolver) renderStep(entries yamlfile.Node) (scenario.Step, error) {
	entries.Items = slices.Clone(entries.Items)
	for i, entry := range entries.Items {
		for _, base := range r.definition.node.Get("deploy").Items {
			if name := entry.Get("name"); name.IsSet() && name.Value == base.Get("name").Value {
				entries.Items[i] = mergeEntry(base, entry)
			}
		}
	}
	sources, err := yamlfile.Decode[[]deploySource](entries)
	if err != nil {
		return scenario.Step{}, err
	}
	return r.render(sources)
}

func (r *resolver) reconfigured(cluster yamlfile.Node, at yamlfile.Position) (*profile.Profile, error) {
	source, err := yamlfile.Decode[clusterSource](cluster)
	if err != nil {
		return nil, err
	}
	// --profile overrides only the profile that the case starts with, not one that a step changes to.
	overrides := r.overrides
	if !slices.Equal(source.Profile, r.definition.source.Cluster.Profile) {
		overrides.Profiles = nil
	}
	changed, err := source.resolve(r.files, overrides, at)
	if err != nil {
		return nil, err
	}
	for _, name := range []profile.Name{profile.CIS, profile.SELinux, profile.OpenShift311, profile.OpenShift4} {
		if changed.Profile.Has(name) != r.resolved.Profile.Has(name) {
			return nil, at.Errorf("the profile %s cannot be added or removed while a cluster runs; reconfigure changes admission only", name)
		}
	}
	r.at.Profiles = changed.Profile.Names
	return &changed.Profile, nil
}

func (p patchSource) resolve() (*manifest.Patch, error) {
	ref, err := readRef(p.Object, p.Position)
	if err != nil {
		return nil, err
	}
	if len(p.With.Fields)+len(p.With.Items) == 0 {
		return nil, cmp.Or(p.With.Position, p.Position).Errorf("a patch needs with: the fields to merge, or a list of JSON patch operations")
	}
	content, err := json.Marshal(p.With)
	return &manifest.Patch{Object: ref, Content: content}, p.With.Wrap(err)
}

func (d deleteSource) resolve() (*manifest.Deletion, error) {
	if d.Object.IsSet() && d.PodsOf.IsSet() {
		return nil, d.PodsOf.Errorf("this has both object and podsOf; make it two steps")
	}
	text := d.Object
	if d.PodsOf.IsSet() {
		text = d.PodsOf
	}
	ref, err := readRef(text, d.Position)
	return &manifest.Deletion{Object: ref, OnlyPods: d.PodsOf.IsSet()}, err
}
