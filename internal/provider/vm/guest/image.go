// Package guest builds and finds the image of the virtual machine, and compiles its SELinux policy.
package guest

import (
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
)

//go:embed all:recipe
var files embed.FS

func recipe() bake.Recipe {
	return bake.Recipe{Files: files, Also: image.ToolboxScripts()}
}

// Image is the folder of a guest.
type Image string

// Kernel is a Linux kernel that needs no initial RAM disk.
func (i Image) Kernel() string { return filepath.Join(string(i), "kernel") }

// Disk is a raw ext4 file system.
func (i Image) Disk() string { return filepath.Join(string(i), "disk") }

func (i Image) versionFile() string { return filepath.Join(string(i), "version") }

func (i Image) aboutFile() string { return filepath.Join(string(i), "about.json") }

func (i Image) policyDir() string { return filepath.Join(string(i), "policy") }

func (i Image) toolsDir() string { return filepath.Join(string(i), "tools") }

// Kubernetes returns the release of the guest's kubelet. The error names what the folder lacks.
func (i Image) Kubernetes() (release.Version, error) {
	for _, part := range []string{i.versionFile(), i.Kernel(), i.Disk(), i.policyDir(), i.toolsDir(), i.aboutFile()} {
		if _, err := os.Stat(part); err != nil {
			return release.Version{}, fmt.Errorf("%s is not a guest image of this release, as it has no %s; make one with `gauntlet image build --provider vm --out FOLDER`",
				i, filepath.Base(part))
		}
	}
	data, err := os.ReadFile(i.versionFile())
	if err != nil {
		return release.Version{}, err
	}
	version, err := release.Parse(strings.TrimSpace(text.Decode(data)))
	if err != nil {
		return version, fmt.Errorf("%s: %w", i.versionFile(), err)
	}
	return version, nil
}

// About is what results say of a guest.
type About struct {
	// HostPolicy is set if the guest has a real host's policy.
	HostPolicy *result.SELinuxPolicy `json:"hostPolicy,omitempty"`
}

// About reads what the guest's build has noted.
func (i Image) About() (about About, _ error) {
	data, err := os.ReadFile(i.aboutFile())
	if err == nil {
		err = json.Unmarshal([]byte(text.Decode(data)), &about)
	}
	if err != nil {
		return about, fmt.Errorf("%s: %w; build the guest again", i.aboutFile(), err)
	}
	return about, nil
}

// tool returns a command that runs a Debian 13 program on the host with Debian's libraries, since the host's may be older.
func (i Image) tool(path string, arguments ...string) *exec.Cmd {
	libraries := filepath.Join(i.toolsDir(), "usr/lib/x86_64-linux-gnu")
	loader := []string{"--library-path", libraries, filepath.Join(i.toolsDir(), path)}
	return exec.Command(filepath.Join(libraries, "ld-linux-x86-64.so.2"), append(loader, arguments...)...)
}

// Cached lists the releases whose guest the cache holds, oldest first.
func Cached(store asset.Store) []release.Version {
	return cache(store).Versions()
}

// InCache returns the folder of a release's guest in the cache. It exists only when complete.
func InCache(store asset.Store, version release.Version) Image {
	return Image(cache(store).Path(version))
}

func cache(store asset.Store) bake.Cache {
	return bake.Cache{Dir: filepath.Join(store.Cache, "guests"), Suffix: "-" + recipe().Hash()}
}
