// Package policies reads the policies that a cluster is to have, from files, folders, kustomizations and charts.
package policies

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/kustomize"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// Reader reads policies for one version of Kubernetes.
type Reader struct {
	Kubernetes release.Version
	// Namespace is for a chart's release, and for an engine's policies that need a namespace and name none.
	Namespace string
	// Values and APIVersions are for the charts among the paths.
	Values      []json.RawMessage
	APIVersions []string
	Fetch       chart.Fetch

	hasChart bool
}

// ReadAll reads the paths, and combines what they have. With no path it returns nothing.
func (r *Reader) ReadAll(paths []string) (all []manifest.Object, _ error) {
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
	if len(r.Values) > 0 && !r.hasChart {
		return nil, errors.New("there are values for a chart of policies, and no such chart; name its folder, or leave the values out")
	}
	for _, object := range all {
		if engine, isHosted := product.EngineOf(object).(product.Hosted); isHosted && engine.IsNamespaced(object) {
			object.Body.SetNamespace(cmp.Or(object.Namespace(), r.Namespace))
		}
	}
	return Combine(all, r.Kubernetes)
}

// Read returns the policies at a path, with what they read. A file must have nothing else. A folder or a chart may have examples too.
func (r *Reader) Read(path string) ([]manifest.Object, error) {
	info, err := os.Stat(path)
	isRemote := !(chart.Source{Chart: path}).IsLocal()
	switch {
	case isRemote, err == nil && strings.HasSuffix(path, ".tgz"):
		return r.readChart(path)
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	case info.IsDir():
		return r.readFolder(path, &survey.Visited{}, nil)
	}
	data, err := limit.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return manifest.Read(path, data)
}

// readFolder reads all below a folder. used has the files that a kustomization above has taken care of.
func (r *Reader) readFolder(dir string, visited *survey.Visited, used []string) (objects []manifest.Object, _ error) {
	if !visited.Enter(dir) {
		return nil, nil
	}
	listing := survey.List(dir)
	isUsed := func(path string) bool {
		return slices.ContainsFunc(used, func(other string) bool { return survey.IsSame(path, other) })
	}
	switch index := slices.IndexFunc(listing.Files, kustomize.IsKustomization); {
	case slices.Contains(listing.Files, filepath.Join(dir, "Chart.yaml")):
		return r.readChart(dir)
	case len(listing.Gaps) > 0:
		return nil, fmt.Errorf("%s: %s, and it may have policies", listing.Gaps[0].File, listing.Gaps[0].Reason)
	case index >= 0 && !isUsed(listing.Files[index]):
		built, read, err := kustomize.Trace(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		objects = withoutExamples(built)
		used = slices.Concat(used, slices.Collect(maps.Keys(read)), listing.Files[index:index+1])
	}
	for _, path := range listing.Paths() {
		var found []manifest.Object
		var err error
		switch {
		// Collections of policies keep their tests in hidden folders.
		case survey.IsHidden(path), isUsed(path):
		case slices.Contains(listing.Folders, path):
			found, err = r.readFolder(path, visited, used)
		default:
			found, err = r.readFound(path)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

var kindPattern = regexp.MustCompile(`(?m)^kind: *["']?(\w*)`)

// isOnlyTests reports whether a file has nothing but what collections of policies keep for their tests, which need be no valid objects.
func isOnlyTests(text string) bool {
	kinds := kindPattern.FindAllStringSubmatch(text, -1)
	return len(kinds) > 0 && !slices.ContainsFunc(kinds, func(kind []string) bool {
		return !slices.Contains([]string{"AdmissionReview", "Suite", "Test", "Value", "Values", "UserInfo"}, kind[1])
	})
}

func (r *Reader) readFound(path string) ([]manifest.Object, error) {
	if strings.HasSuffix(path, ".tgz") {
		return r.readChart(path)
	}
	file := survey.Read(path)
	if len(file.Gaps) > 0 && !isOnlyTests(file.Text) {
		return nil, cmp.Or(file.Fault, fmt.Errorf("%s: %s", path, file.Gaps[0].Reason))
	}
	return withoutExamples(file.Objects), nil
}

func (r *Reader) readChart(path string) ([]manifest.Object, error) {
	shown := weburl.Redacted(path)
	name, files, err := chart.Source{Chart: path}.Read(r.Fetch)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	r.hasChart = true
	release := chart.Release{Name: name, Namespace: cmp.Or(r.Namespace, "default"), Origin: shown, Path: shown, Files: files, Values: r.Values, APIVersions: r.APIVersions}
	// A chart may leave out the policies whose kind a cluster lacks. The first rendering shows which kinds its own templates define.
	var objects []manifest.Object
	for range 2 {
		var kinds []schema.GroupVersionKind
		for _, engine := range product.HostedEngines() {
			kinds = append(kinds, engine.Kinds(objects)...)
		}
		if objects, err = release.Preview(r.Kubernetes, kinds); err != nil {
			return nil, fmt.Errorf("%s: %w", shown, err)
		}
	}
	return release.Adopt(withoutExamples(slices.DeleteFunc(objects, func(object manifest.Object) bool { return !chart.IsInstalled(object) })))
}

func withoutExamples(objects []manifest.Object) []manifest.Object {
	return slices.DeleteFunc(objects, func(object manifest.Object) bool { return object.Role() == manifest.Workload })
}
