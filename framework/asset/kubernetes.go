package asset

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/lock"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
)

// KubernetesSite is where Kubernetes publishes its releases.
const KubernetesSite = "https://dl.k8s.io"

// Kubernetes returns a folder that holds the named programs of a release, for Linux on this machine's architecture.
// It looks in the user's folder, the cache, the mirror, micromamba and the upstream site, in that order.
func (s Store) Kubernetes(ctx context.Context, version release.Version, names []string, report progress.Func) (string, error) {
	var notes []string
	if s.Binaries != "" {
		dir, err := findInFolder(ctx, s.Binaries, version, names)
		if err == nil {
			return dir, nil
		}
		notes = append(notes, err.Error())
	}
	wanted := request{version: version, names: names, dir: s.kubernetesDir(version), report: report}
	if len(missingFrom(wanted.dir, names)) == 0 {
		return wanted.dir, nil
	}
	unlock, err := lock.Cache(ctx, wanted.dir, report)
	if err != nil {
		return "", err
	}
	defer unlock()
	// Another run may have filled the cache while this one waited.
	wanted.names = missingFrom(wanted.dir, names)
	if len(wanted.names) == 0 {
		return wanted.dir, nil
	}
	err = s.fetchFromFirst(ctx, s.sources(), wanted, shortage{
		what:     "the programs of Kubernetes " + version.String(),
		advice:   "name a mirror with --mirror, or a folder that holds " + strings.Join(wanted.names, " and ") + " with --binaries",
		isPlural: true, notes: notes,
	})
	if err != nil {
		return "", err
	}
	return wanted.dir, nil
}

func (s Store) sources() []source {
	var sources []source
	if s.Mirror != "" {
		sources = append(sources, source{"the mirror", s.site(s.Mirror).kubernetes(mirrorFolders()...)})
	}
	if s.Micromamba != "" && runtime.GOOS == "linux" {
		sources = append(sources, source{"micromamba", micromamba(s.Micromamba).fetch})
	}
	if !s.Offline {
		sources = append(sources, source{"the download site", s.site(cmp.Or(s.Upstream, KubernetesSite)).kubernetes("release")})
	}
	return sources
}

// kubernetes fetches the programs from the first of the site's top folders that has them.
func (s site) kubernetes(topFolders ...string) func(context.Context, request) error {
	return func(ctx context.Context, wanted request) error {
		var absent error
		for _, top := range topFolders {
			err := s.downloadAll(ctx, programFolder(top, wanted.version), wanted)
			if !errors.Is(err, errAbsent) {
				return err
			}
			absent = cmp.Or(absent, err)
		}
		return absent
	}
}

func (s site) downloadAll(ctx context.Context, folder string, wanted request) error {
	for _, name := range wanted.names {
		if err := s.download(ctx, path.Join(folder, name), filepath.Join(wanted.dir, name), wanted.report); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) kubernetesDir(version release.Version) string {
	return filepath.Join(s.Cache, "kubernetes", version.Tag(), "linux-"+runtime.GOARCH)
}

// CachedKubernetes lists the releases of which the cache holds the named program, oldest first.
func (s Store) CachedKubernetes(name string) []release.Version {
	entries, _ := os.ReadDir(filepath.Join(s.Cache, "kubernetes")) // a cache that cannot be read holds nothing
	var cached []release.Version
	for _, entry := range entries {
		if version, err := release.Parse(entry.Name()); err == nil {
			if _, err := os.Stat(filepath.Join(s.kubernetesDir(version), name+checksumSuffix)); err == nil {
				cached = append(cached, version)
			}
		}
	}
	slices.SortFunc(cached, release.Version.Compare)
	return cached
}

// SourceNames lists the places that a program which is not cached would be fetched from, in order.
func (s Store) SourceNames() []string {
	var names []string
	for _, source := range s.sources() {
		names = append(names, source.name)
	}
	return names
}

// DefaultKubernetes returns the version for a case that names none: a supported one wherever that can be had. It contacts no server.
func (s Store) DefaultKubernetes(ctx context.Context) string {
	if s.Default != "" {
		return s.Default
	}
	supported, _ := release.Kubernetes(release.DefaultKubernetes) // the default is valid
	if !s.Offline || s.HasKubernetes(ctx, supported) {
		return release.DefaultKubernetes
	}
	return release.FallbackKubernetes
}

// HasKubernetes reports whether a release is in the cache, a mirror's folder or the user's own.
func (s Store) HasKubernetes(ctx context.Context, version release.Version) bool {
	const program = "kube-apiserver"
	if slices.Contains(s.CachedKubernetes(program), version) {
		return true
	}
	for _, top := range mirrorFolders() {
		if _, err := os.Stat(filepath.Join(s.Mirror, programFolder(top, version), program)); s.Mirror != "" && err == nil {
			return true
		}
	}
	if s.Binaries == "" {
		return false
	}
	_, err := findInFolder(ctx, s.Binaries, version, []string{program})
	return err == nil
}

// mirrorFolders are the top folders of a mirror that is a copy of the upstream site, and of one with a folder for each project.
func mirrorFolders() []string {
	return []string{"release", "kubernetes"}
}

func programFolder(top string, version release.Version) string {
	return path.Join(top, version.Tag(), "bin", "linux", runtime.GOARCH)
}
