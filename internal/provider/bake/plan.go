package bake

import (
	"context"
	"errors"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
)

// Request asks a provider for the image of its nodes.
type Request struct {
	Kubernetes release.Version
	// DebianMirror defaults to the archive that apt uses.
	DebianMirror string
	// Out is a new folder for a custom image, and Modules are the SELinux policy modules to put in it.
	Out     string
	Modules []profile.PolicyModule
	// HostPolicy is the path of a real host's SELinux policy, for that image too.
	HostPolicy string
}

// IsCustom reports whether the request is for another image than the cache's.
func (r Request) IsCustom() bool {
	return r.Out != "" || len(r.Modules) > 0 || r.HostPolicy != ""
}

// ErrOwnGuest is the error for a request for a custom image that lacks the provider vm or the folder.
var ErrOwnGuest = errors.New("a guest of your own needs both --provider vm and --out")

// Plan says where an image will be once Build has returned. It is either a reference and an archive, or a folder.
type Plan struct {
	Kubernetes release.Version `json:"kubernetes"`
	Reference  string          `json:"reference,omitempty"`
	Archive    string          `json:"archive,omitempty"`
	Folder     string          `json:"folder,omitempty"`

	Build func(context.Context, progress.Func) error `json:"-"`
}
