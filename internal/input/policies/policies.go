// Package policies reads the policies that a cluster is to have, from files, folders, kustomizations and charts.
package policies

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/kustomize"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
)

// Reader reads policies for one version of Kubernetes.
type Reader struct {
	Kubernetes release.Version
	// Values are for the charts among the paths.
	Values []json.RawMessage
	Fetch  chart.Fetch
}

// ReadAll reads the paths, and combines what they have. With no path it returns nothing.
func (r Reader) ReadAll(paths []string) (all []manifest.Object, _ error) {
	if len(paths) == 0 {
		return nil, nil
	}
	for _, path := range paths {
		objects, err := r.Read(path)
		if err == nil && len(objects) == 0 {
			err = fmt.Errorf("%s: %w", weburl.Redacted(path), ErrNone)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return Combine(all, r.Kubernetes)
}

// Read returns the policies at a path, with what they read. A file must have nothing else. A folder or a chart may have examples too.
func (r Reader) Read(path string) ([]manifest.Object, error) {
	info, err := os.Stat(path)
	isRemote := !(chart.Source{Chart: path}).IsLocal()
	switch {
	case isRemote, err == nil && strings.HasSuffix(path, ".tgz"):
		return r.readChart(path)
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	case info.IsDir():
		return r.readFolder(path, &survey.Visited{})
	}
	data, err := limit.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return manifest.Read(path, data)
}

func (r Reader) readFolder(dir string, visited *survey.Visited) (objects []manifest.Object, _ error) {
	if !visited.Enter(dir) {
		return nil, nil
	}
	listing := survey.List(dir)
	switch {
	case slices.Contains(listing.Files, filepath.Join(dir, "Chart.yaml")):
		return r.readChart(dir)
	case slices.ContainsFunc(listing.Files, kustomize.IsKustomization):
		built, err := kustomize.Build(dir)
		return withoutExamples(built), yamlfile.Position{File: dir}.Wrap(err)
	case len(listing.Gaps) > 0:
		return nil, fmt.Errorf("%s: %s, and it may have policies", listing.Gaps[0].File, listing.Gaps[0].Reason)
	}
	// Collections of policies keep their tests in hidden folders.
	for _, path := range slices.DeleteFunc(listing.Paths(), survey.IsHidden) {
		read := r.readFound
		if slices.Contains(listing.Folders, path) {
			read = func(dir string) ([]manifest.Object, error) { return r.readFolder(dir, visited) }
		}
		found, err := read(path)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// brokenExamplePattern matches what collections of policies keep beside them, and what is no valid object.
var brokenExamplePattern = regexp.MustCompile(`(?m)^kind: *"?(?:AdmissionReview|Suite|Test|Values?|UserInfo)"?\s*$`)

func (r Reader) readFound(path string) ([]manifest.Object, error) {
	if strings.HasSuffix(path, ".tgz") {
		return r.readChart(path)
	}
	file := survey.Read(path)
	if len(file.Gaps) > 0 && !brokenExamplePattern.MatchString(file.Text) {
		return nil, cmp.Or(file.Fault, fmt.Errorf("%s: %s", path, file.Gaps[0].Reason))
	}
	return withoutExamples(file.Objects), nil
}

func (r Reader) readChart(path string) ([]manifest.Object, error) {
	shown := weburl.Redacted(path)
	name, files, err := chart.Source{Chart: path}.Read(r.Fetch)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	release := chart.Release{Name: name, Namespace: "default", Origin: shown, Path: shown, Files: files, Values: r.Values}
	objects, err := release.Preview(r.Kubernetes, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	return release.Adopt(withoutExamples(slices.DeleteFunc(objects, func(object manifest.Object) bool { return !chart.IsInstalled(object) })))
}

func withoutExamples(objects []manifest.Object) []manifest.Object {
	return slices.DeleteFunc(objects, func(object manifest.Object) bool { return object.Role() == manifest.Workload })
}
