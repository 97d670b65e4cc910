package scenario

import (
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// Install is a deploy entry whose objects are known for sure only once there is a cluster. It has Chart or Rancher.
type Install struct {
	Chart  *chart.Release `json:"chart,omitempty"`
	Import *Import        `json:"rancher,omitempty"`
	// Preview is what it is expected to create.
	Preview []manifest.Object `json:"preview"`
	// Then are the objects of the entries that follow it, up to the next install.
	Then []manifest.Object `json:"then,omitempty"`
}

// Import is the agent, from the manifest that a Rancher server writes for the cluster.
type Import struct {
	// Version is the tag of the server to start, if the user names none.
	Version string           `json:"version"`
	Origin  string           `json:"origin"`
	Patches []manifest.Patch `json:"patches,omitempty"`
}
