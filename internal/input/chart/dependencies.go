package chart

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/helmpath"
	"helm.sh/helm/v4/pkg/registry"
	repo "helm.sh/helm/v4/pkg/repo/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
)

// loadWithDependencies loads a chart. If it is a folder, it adds what helm dependency build would put in charts/, and writes nothing.
// parents are the folders of the charts that depend on this one.
func loadWithDependencies(dir string, fetch Fetch, parents []string) (*helmchart.Chart, error) {
	loaded, err := loader.Load(dir)
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return loaded, err
	}
	if slices.ContainsFunc(parents, func(parent string) bool { return isSameFolder(parent, dir) }) {
		return nil, errors.New("it depends on itself")
	}
	missing := Files{}
	for _, dependency := range loaded.Metadata.Dependencies {
		isPresent := slices.ContainsFunc(loaded.Dependencies(), func(other *helmchart.Chart) bool { return other.Name() == dependency.Name })
		if isPresent || dependency.Repository == "" {
			continue
		}
		files, err := dependencyFiles(loaded, *dependency, fetch, append(parents, dir))
		if err != nil {
			return nil, fmt.Errorf("its dependency %s: %w", dependency.Name, err)
		}
		maps.Copy(missing, files)
	}
	if len(missing) == 0 {
		return loaded, nil
	}
	for _, file := range loaded.Raw {
		missing[file.Name] = file.Data
	}
	return missing.load()
}

func isSameFolder(one, other string) bool {
	first, firstErr := os.Stat(one)
	second, secondErr := os.Stat(other)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// dependencyFiles returns a dependency's files, by their path in the chart. The last of the folders is the chart's.
func dependencyFiles(parent *helmchart.Chart, dependency helmchart.Dependency, fetch Fetch, folders []string) (Files, error) {
	version, err := lockedVersion(parent, dependency)
	if err != nil {
		return nil, err
	}
	var loaded *helmchart.Chart
	if dir, isLocal := strings.CutPrefix(dependency.Repository, "file://"); isLocal {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(folders[len(folders)-1], dir)
		}
		loaded, err = loadWithDependencies(dir, fetch, folders)
	} else {
		loaded, err = downloadDependency(Source{Chart: dependency.Name, Repository: dependency.Repository, Version: version}, fetch)
	}
	if err != nil {
		return nil, err
	}
	if version != "" && !chartutil.IsCompatibleRange(version, loaded.Metadata.Version) {
		return nil, fmt.Errorf("it is at %s, and %s is wanted; change one, and run `helm dependency update`", loaded.Metadata.Version, version)
	}
	files := Files{}
	for _, file := range loaded.Raw {
		files[path.Join("charts", cmp.Or(dependency.Alias, dependency.Name), file.Name)] = file.Data
	}
	return files, nil
}

// lockedVersion returns the version in Chart.lock or, if there is no such file, the range in Chart.yaml.
func lockedVersion(parent *helmchart.Chart, dependency helmchart.Dependency) (string, error) {
	if parent.Lock == nil {
		return dependency.Version, nil
	}
	for _, locked := range parent.Lock.Dependencies {
		if locked != nil && locked.Name == dependency.Name && (dependency.Version == "" || chartutil.IsCompatibleRange(dependency.Version, locked.Version)) {
			return locked.Version, nil
		}
	}
	return "", errors.New("its entry in Chart.lock is missing or out of date; run `helm dependency update`")
}

func downloadDependency(source Source, fetch Fetch) (_ *helmchart.Chart, err error) {
	if !weburl.Is(source.Repository) && !registry.IsOCI(source.Repository) {
		if source.Repository, err = addressOf(strings.TrimPrefix(strings.TrimPrefix(source.Repository, "@"), "alias:")); err != nil {
			return nil, err
		}
	}
	archive, err := source.download(fetch)
	if err != nil {
		return nil, err
	}
	return loader.LoadArchive(bytes.NewReader(archive))
}

// addressOf returns the address of a repository that helm repo add has named.
func addressOf(name string) (string, error) {
	known, err := repo.LoadFile(helmpath.ConfigPath("repositories.yaml"))
	if err != nil || !known.Has(name) {
		return "", fmt.Errorf("helm knows no repository %q; run `helm repo add`, or write its address in Chart.yaml", name)
	}
	return known.Get(name).URL, nil
}
