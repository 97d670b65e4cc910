package scenario

import (
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// Install is a deploy entry whose objects are known for sure only once there is a cluster. It has Chart or Rancher.
type Install struct {
	Chart   *chart.Release `json:"chart,omitempty"`
	Rancher *RancherImport `json:"rancher,omitempty"`
	// Preview is what it is expected to create.
	Preview []manifest.Object `json:"preview"`
	// Then are the objects of the entries that follow it, up to the next install.
	Then []manifest.Object `json:"then,omitempty"`
}

// RancherImport is the agent, from the manifest that a Rancher server writes for the cluster.
type RancherImport struct {
	// Version is the tag of the server to start, if the user names none.
	Version string           `json:"version"`
	Origin  string           `json:"origin"`
	Patches []manifest.Patch `json:"patches,omitempty"`
}

// Objects returns all that the step is expected to deploy.
func (s Step) Objects() []manifest.Object {
	objects := slices.Clone(s.Deploy)
	for _, install := range s.Installs {
		objects = append(append(objects, install.Preview...), install.Then...)
	}
	return objects
}

// Imports reports whether the step has a Rancher server write a manifest.
func (s Step) Imports() bool {
	return slices.ContainsFunc(s.Installs, func(install Install) bool { return install.Rancher != nil })
}

// checkInstalls refuses a release that would replace another before that was judged.
func (s Step) checkInstalls() error {
	origins := map[string]string{}
	for _, install := range s.Installs {
		if release := install.Chart; release != nil {
			if first, repeated := origins[release.Name]; repeated {
				return fmt.Errorf("%s: the release at %s is also named %q; give one another name with release", release.Origin, first, release.Name)
			}
			origins[release.Name] = release.Origin
		}
	}
	return nil
}
