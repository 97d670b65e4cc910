package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy/chart"
	"github.com/gauntlet-e2e/gauntlet/framework/deploy/kustomize"
	"github.com/gauntlet-e2e/gauntlet/framework/limit"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// StandardInput is the path that stands for it.
const StandardInput = "-"

// Request names what is to be checked.
type Request struct {
	Paths []string
	Stdin io.Reader
	// Namespace is for objects that name none.
	Namespace string
	Chart     ChartOptions
	// Skip is a folder that is not searched, such as the one for the results.
	Skip string
}

// Read returns each chart and each kustomization by itself. Manifests go together, since one may need another, unless that would
// define a workload twice: then they are told apart by folder, or else by file.
func Read(request Request) ([]Input, error) {
	r := &reader{Request: request}
	r.skip, _ = os.Stat(request.Skip) // it may not be there yet
	var faults []error
	for _, path := range request.Paths {
		faults = append(faults, r.readPath(path))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(r.inputs, func(in Input) bool { return in.Release != nil }) && request.Chart.isSet() {
		return nil, errors.New("--values, --set, --release, --repo and --version are for a chart, and there is none here; name its folder, or leave them out")
	}
	together, err := r.group(r.manifests, request.Paths, nil)
	inputs := slices.Concat(together, r.inputs)
	if err != nil {
		return nil, err
	}
	if len(inputs) == 0 {
		return nil, fmt.Errorf("%s: there is no manifest, chart or kustomization here; check the path", strings.Join(request.Paths, ", "))
	}
	r.ignoreUnbuilt()
	inputs[0].Ignored = r.ignored
	for i := range inputs {
		inputs[i].unseenPods = r.unseenPods
	}
	nameAll(inputs)
	return inputs, nil
}

type reader struct {
	Request
	skip      fs.FileInfo
	inputs    []Input
	manifests []manifestFile
	ignored   []result.NotChecked
	// unseenPods are those of the ignored files that have a pod's template, or are charts.
	unseenPods []string
	// kustomized are the files in and below the folders of kustomizations.
	kustomized []string
	// visited keeps links from leading to a folder twice.
	visited []fs.FileInfo
}

type manifestFile struct {
	source
	objects []manifest.Object
}

func (r *reader) readPath(path string) error {
	if path == StandardInput {
		data, err := limit.Read("standard input", r.Stdin)
		if err != nil {
			return err
		}
		return r.readManifest("stdin", data)
	}
	if named := (chart.Source{Chart: path, Repository: r.Chart.Repository}); !named.IsLocal() {
		return r.readChart(path)
	}
	info, err := os.Stat(path)
	switch path = filepath.Clean(path); {
	case err != nil:
		return fmt.Errorf("%s: no such file or folder; check the path", path)
	case info.IsDir():
		return r.readFolder(path, info, false)
	case isArchive(path):
		return r.readChart(path)
	case filepath.Base(path) == chartFile:
		return r.readChart(filepath.Dir(path))
	case kustomize.IsKustomization(path):
		return r.readKustomization(path)
	}
	data, err := limit.ReadFile(path)
	if err != nil {
		return err
	}
	return r.readManifest(path, data)
}

// readFolder leaves the manifests in and below a kustomization's folder to that, since they may be only patches.
func (r *reader) readFolder(dir string, info fs.FileInfo, isKustomized bool) error {
	if slices.ContainsFunc(r.visited, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return nil
	}
	r.visited = append(r.visited, info)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == chartFile }) {
		return r.readChart(dir)
	}
	var faults []error
	if index := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return kustomize.IsKustomization(entry.Name()) }); index >= 0 {
		isKustomized, faults = true, append(faults, r.readKustomization(filepath.Join(dir, entries[index].Name())))
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			faults = append(faults, r.readEntry(filepath.Join(dir, entry.Name()), isKustomized))
		}
	}
	return errors.Join(faults...)
}

func (r *reader) readEntry(path string, isKustomized bool) error {
	info, err := os.Stat(path)
	isYAML := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	switch {
	case err == nil && info.IsDir() && (r.skip == nil || !os.SameFile(info, r.skip)):
		return r.readFolder(path, info, isKustomized)
	case isArchive(path):
		r.ignoreArchive(path)
		return nil
	case !isYAML || err == nil && info.IsDir() || kustomize.IsKustomization(path) || filepath.Base(path) == result.FileName:
		return nil
	}
	data, err := limit.ReadFile(path)
	switch {
	case errors.Is(err, limit.ErrExceeded) && !startsAsManifest(path):
		r.ignore(path, "it is too large to be read, and does not start as a manifest does")
		return nil
	case err != nil:
		return err
	case isKustomized:
		r.kustomized = append(r.kustomized, path)
		return nil
	case !mayBeManifest(path, data):
		r.ignoreText(path, data, "it holds no Kubernetes object")
		return nil
	}
	return r.readManifest(path, data)
}

// isNamed reports whether the user gave a chart or a kustomization by its own path, or by that of its file.
func (r *reader) isNamed(path string) bool {
	return slices.ContainsFunc(r.Paths, func(given string) bool {
		isItsFile := filepath.Base(given) == chartFile || kustomize.IsKustomization(given)
		return filepath.Clean(given) == filepath.Clean(path) || isItsFile && filepath.Dir(given) == path
	})
}

// setAside lets the rest of a folder be checked where one chart or kustomization in it cannot be read.
func (r *reader) setAside(path string, fault error) error {
	if r.isNamed(path) {
		return fault
	}
	r.inputs = append(r.inputs, Input{Paths: []string{path}, sources: []source{{path: path}}, fault: fault})
	return nil
}

func (r *reader) readManifest(path string, data []byte) error {
	objects, err := manifest.Read(path, data)
	text, _ := yamlfile.Text(path, data) // its fault is among those above
	r.manifests = append(r.manifests, manifestFile{source{path, text}, objects})
	return err
}
