package scenariofile

import (
	"maps"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// revision is one install, upgrade or rollback of a Helm release.
type revision struct {
	component result.Component
	install   scenario.Install
}

func (r *resolver) addRevisions(component result.Component, installs []scenario.Install) {
	for _, install := range installs {
		if install.Chart != nil {
			r.releases[install.Chart.Name] = append(r.releases[install.Chart.Name], revision{component, install})
		}
	}
}

// revisionsOf checks that the earlier steps leave the release installed. It returns no revision if a chart could not be downloaded.
func (r *resolver) revisionsOf(name yamlfile.String) ([]revision, error) {
	if r.resolved.Unrunnable != nil {
		return nil, nil
	}
	if r.releases[name.Value] == nil {
		return nil, name.Errorf("no release %q is installed at this step; the case has %q", name.Value, slices.Sorted(maps.Keys(r.releases)))
	}
	return r.releases[name.Value], nil
}

func (r *resolver) readUninstall(name yamlfile.String) (string, error) {
	_, err := r.revisionsOf(name)
	delete(r.releases, name.Value)
	return name.Value, err
}

func (r *resolver) readHelmTest(name yamlfile.String) (string, error) {
	revisions, err := r.revisionsOf(name)
	if len(revisions) == 0 {
		return name.Value, err
	}
	current := revisions[len(revisions)-1].install
	isTestPod := func(object manifest.Object) bool { return chart.IsTest(object) && object.Role() == manifest.Workload }
	if !slices.ContainsFunc(current.Preview, isTestPod) && !current.Chart.QueriesCluster() {
		err = name.Errorf("the release %s has no test, so this step could not fail; check the values that turn its tests on", name.Value)
	}
	return name.Value, err
}

func (r *resolver) readRollback(node yamlfile.Node) (_ *scenario.Rollback, err error) {
	source := rollbackSource{Release: yamlfile.String{Position: node.Position, Value: node.Value}}
	if node.Kind != yamlfile.Scalar {
		if source, err = yamlfile.Decode[rollbackSource](node); err != nil {
			return nil, err
		}
	}
	if !source.Release.IsSet() {
		return nil, node.Errorf("a rollback needs the name of a release")
	}
	rollback := &scenario.Rollback{Release: source.Release.Value}
	revisions, err := r.revisionsOf(source.Release)
	if len(revisions) == 0 {
		return rollback, err
	}
	if len(revisions) == 1 {
		return nil, node.Errorf("the release %s has no earlier revision; upgrade it first, with a step that deploys it again", rollback.Release)
	}
	previous := len(revisions) - 1
	if rollback.Revision, err = readNumber(source.Revision, previous, 1, previous); err != nil {
		return nil, err
	}
	restored := revisions[rollback.Revision-1]
	r.releases[rollback.Release] = append(revisions, restored)
	r.at.setVersion(restored.component)
	return rollback, nil
}
