package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/kustomize"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
)

// Request names what is to be checked.
type Request struct {
	// Paths are files, folders, remote charts, or - for Stdin.
	Paths []string
	Stdin io.Reader
	// With are installed before each input, in order.
	With []string
	// Namespace is for objects that name none.
	Namespace string
	Chart     ChartOptions
	// Artifacts is the run's own folder, which may lie inside the input.
	Artifacts string
}

// Read returns one input for each chart, each kustomization, and each path that is a gap. Manifests form one input, since one
// may need another. If they disagree about a workload or a namespace, they are split by folder, or else by file.
func Read(request Request) ([]Input, error) {
	r := &reader{Request: request, given: sync.OnceValues(request.Chart.given)}
	var faults []error
	for _, path := range request.Paths {
		faults = append(faults, r.readPath(path))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(r.inputs, func(in Input) bool { return in.Release != nil }) && request.Chart.isSet() {
		return nil, errors.New("--values, --set and the other flags of helm install are for a chart, and there is none here; name its folder, or leave them out")
	}
	with, err := readWith(request)
	if err = cmp.Or(r.checkPatterns(), err); err != nil {
		return nil, err
	}
	r.addUnbuilt()
	r.namespaces = r.declaredNamespaces()
	together, err := r.group(r.manifests, request.Paths, nil)
	if err != nil {
		return nil, err
	}
	inputs := slices.Concat(together, r.inputs)
	if len(inputs) == 0 {
		return nil, fmt.Errorf("%s: there is no manifest, chart or kustomization here; check the path", strings.Join(request.Paths, ", "))
	}
	nameAll(inputs)
	for i := range inputs {
		inputs[i].with = with
	}
	return inputs, nil
}

type reader struct {
	Request
	// given reads the values once, for all charts.
	given func() (chart.Release, error)
	// eachValues are the files that --each-values has matched, by matchedPatterns.
	eachValues, matchedPatterns []string
	inputs                      []Input
	manifests                   []manifestFile
	namespaces                  []declaration
	// kustomized are the files in and below the folders of kustomizations.
	kustomized []string
	visited    survey.Visited
	// written are the artifacts folders found in the input so far.
	written []*artifacts.Folder
}

type manifestFile struct {
	source
	objects []manifest.Object
	// isNamed is set if the user gave the file by its own path, and not by a folder.
	isNamed bool
}

// surroundings are what the folders above a file say about how to read it.
type surroundings struct {
	// isKustomized leaves the manifests to a kustomization, since they may be only patches.
	isKustomized bool
	// isOutOfSight is set where kubectl would not look. A broken manifest is a gap there, and an error elsewhere.
	isOutOfSight bool
	// chart has the files of the chart that the folder is in, if there is one, and chartDir is where that starts.
	chart    chart.Files
	chartDir string
}

func (r *reader) readPath(path string) error {
	if path == "-" {
		data, err := limit.Read("standard input", r.Stdin)
		if err != nil {
			return err
		}
		return r.readNamed("stdin", data)
	}
	if named := (chart.Source{Chart: path, Repository: r.Chart.Repository}); !named.IsLocal() {
		return r.readChart(path)
	}
	info, err := os.Stat(path)
	path = filepath.Clean(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		r.addGaps(result.FileGap(path, "it cannot be read: permission denied"))
		return nil
	case err != nil:
		return fmt.Errorf("%s: no such file or folder; check the path", path)
	case info.IsDir():
		return r.readFolder(path, surroundings{})
	case isArchive(path):
		return r.readChart(path)
	case filepath.Base(path) == chartFile:
		return r.readFolder(filepath.Dir(path), surroundings{})
	case kustomize.IsKustomization(path):
		return r.readKustomization(path)
	}
	data, err := limit.ReadFile(path)
	if err != nil {
		return err
	}
	return r.readNamed(path, data)
}

func (r *reader) readNamed(path string, data []byte) error {
	objects, err := manifest.Read(path, data)
	text, _ := yamlfile.Text(path, data) // manifest.Read reports the same fault
	r.manifests = append(r.manifests, manifestFile{source: source{path, text}, objects: objects, isNamed: true})
	return err
}

func (r *reader) readFolder(dir string, within surroundings) error {
	if !r.visited.Enter(dir) {
		return nil
	}
	listing := survey.List(dir)
	r.addGaps(listing.Gaps...)
	listing.Files = r.withoutOwnFiles(dir, listing.Files)
	if isChart(dir) {
		return r.readChartFolder(dir, listing, within)
	}
	var faults []error
	if index := slices.IndexFunc(listing.Files, isKustomization); index >= 0 {
		within.isKustomized = true
		faults = append(faults, r.readKustomization(listing.Files[index]))
		listing.Files = slices.Delete(listing.Files, index, index+1)
	}
	return errors.Join(append(faults, r.readEntries(listing, within))...)
}

// withoutOwnFiles leaves out what an earlier run has written, such as the objects that it applied.
func (r *reader) withoutOwnFiles(dir string, files []string) []string {
	if slices.Contains(files, filepath.Join(dir, artifacts.RecordFile)) || survey.IsSame(dir, r.Artifacts) {
		if folder, err := artifacts.Open(dir); err == nil {
			r.written = append(r.written, folder)
		}
	}
	return slices.DeleteFunc(files, func(file string) bool {
		return slices.ContainsFunc(r.written, func(folder *artifacts.Folder) bool {
			name, err := filepath.Rel(folder.Dir, file)
			return err == nil && filepath.IsLocal(name) && folder.Owns(filepath.ToSlash(name))
		})
	})
}

func (r *reader) readEntries(listing survey.Listing, within surroundings) error {
	var faults []error
	for _, path := range listing.Paths() {
		below := within
		below.isOutOfSight = within.isOutOfSight || survey.IsHidden(path)
		if slices.Contains(listing.Folders, path) {
			faults = append(faults, r.readFolder(path, below))
		} else {
			faults = append(faults, r.readFound(path, below))
		}
	}
	return errors.Join(faults...)
}

func (r *reader) readFound(path string, within surroundings) error {
	switch {
	case slices.ContainsFunc(slices.Concat(r.Chart.ValuesFiles, r.eachValues), func(values string) bool { return survey.IsSame(values, path) }), within.isRendered(path):
		return nil
	case isArchive(path) && isPackedChart(path):
		return r.readChart(path)
	case within.isKustomized:
		r.kustomized = append(r.kustomized, path)
		return nil
	}
	file := survey.Read(path)
	if file.Fault != nil && !within.isOutOfSight {
		return file.Fault
	}
	r.addGaps(file.Gaps...)
	if len(file.Objects) > 0 {
		r.manifests = append(r.manifests, manifestFile{source: source{path, file.Text}, objects: file.Objects})
	}
	return nil
}

// isNamed reports whether the user gave a chart or a kustomization by its own path, or by that of its file.
func (r *reader) isNamed(path string) bool {
	return slices.ContainsFunc(r.Paths, func(given string) bool {
		isItsFile := filepath.Base(given) == chartFile || kustomize.IsKustomization(given)
		return filepath.Clean(given) == filepath.Clean(path) || isItsFile && filepath.Dir(given) == path
	})
}

// gapUnlessNamed turns the fault of a chart or kustomization found in a folder into a gap, so that the rest is still checked.
func (r *reader) gapUnlessNamed(path string, fault error) error {
	if r.isNamed(path) {
		return fault
	}
	r.addGaps(result.FileGap(path, fault.Error()))
	return nil
}

// addGaps makes each gap an input of its own, so that no other case is blamed for it.
func (r *reader) addGaps(gaps ...result.Gap) {
	for _, gap := range gaps {
		if !slices.ContainsFunc(r.inputs, func(in Input) bool { return slices.Contains(in.gaps, gap) }) {
			r.inputs = append(r.inputs, Input{Paths: []string{gap.File}, sources: []source{{path: gap.File}}, gaps: []result.Gap{gap}, found: r.Paths})
		}
	}
}
