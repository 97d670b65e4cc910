package check

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

const chartFile = "Chart.yaml"

// ChartOptions are those of helm install, and apply to every chart.
type ChartOptions struct {
	Release, Repository, Version                  string
	ValuesFiles, Set, SetString, SetJSON, SetFile []string
	APIVersions                                   []string
	// EachValues are patterns for files of values. Each file makes a case of its own.
	EachValues []string
	Fetch      chart.Fetch
}

func (o ChartOptions) isSet() bool {
	return o.Release+o.Repository+o.Version != "" || len(slices.Concat(o.ValuesFiles, o.Set, o.SetString, o.SetJSON, o.SetFile, o.APIVersions, o.EachValues)) > 0
}

// given returns a release that has only what the options give to every chart.
func (o ChartOptions) given() (given chart.Release, err error) {
	given.APIVersions = o.APIVersions
	if given.Values, err = chart.ReadValues(o.ValuesFiles); err != nil {
		return given, err
	}
	texts := map[chart.SettingFlag][]string{chart.SetJSON: o.SetJSON, chart.Set: o.Set, chart.SetString: o.SetString, chart.SetFile: o.SetFile}
	for _, flag := range []chart.SettingFlag{chart.SetJSON, chart.Set, chart.SetString, chart.SetFile} {
		settings, err := chart.ReadSettings(flag, texts[flag])
		if err != nil {
			return given, err
		}
		given.Settings = append(given.Settings, settings...)
	}
	_, err = given.MergedValues()
	return given, err
}

func (r *reader) readChart(path string) error {
	named := chart.Source{Chart: path, Repository: r.Chart.Repository, Version: r.Chart.Version}
	shown := weburl.Redacted(path)
	if err := named.CheckVersionFlag(); err != nil {
		return fmt.Errorf("%s: %w", shown, err)
	}
	release, err := r.given()
	if err != nil {
		return err
	}
	name, files, err := named.Read(r.Chart.Fetch)
	if errors.Is(err, chart.ErrLibrary) && !r.isNamed(path) {
		return nil
	}
	if err != nil {
		return r.gapUnlessNamed(path, fmt.Errorf("%s: %w", shown, err))
	}
	release.Name = cmp.Or(r.Chart.Release, name)
	release.Namespace = cmp.Or(r.Namespace, "default")
	release.Origin = shown
	release.Path = shown
	release.Files = files
	in := Input{Paths: []string{shown}, isNamed: r.isNamed(path), sources: []source{{path: shown}}, Release: &release}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		in.sources[0].path = filepath.Join(path, chartFile)
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if strings.Contains("/"+file, "/templates/") {
				in.sources = append(in.sources, source{filepath.Join(path, file), string(files[file])})
			}
		}
	}
	variants, err := r.withEachValues(in, path)
	r.inputs = append(r.inputs, variants...)
	return err
}

func isChart(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, chartFile))
	return err == nil
}

func isArchive(path string) bool {
	return strings.HasSuffix(path, ".tgz") || strings.HasSuffix(path, ".tar.gz")
}

func isPackedChart(path string) bool {
	_, _, err := chart.Source{Chart: path}.Read(nil)
	return err == nil || errors.Is(err, chart.ErrLibrary)
}

// readChartFolder reads a chart, and then all that lies below its folder and that Helm does not render.
func (r *reader) readChartFolder(dir string, listing survey.Listing, within surroundings) error {
	before := len(r.inputs)
	if err := r.readChart(dir); err != nil {
		return err
	}
	within.isOutOfSight = true
	within.chartDir = dir
	within.chart = nil
	if len(r.inputs) > before && r.inputs[before].Release != nil {
		within.chart = r.inputs[before].Release.Files
	}
	return r.readBelowChart(listing, within)
}

// readBelowChart reads what Helm does not render in the folder of a chart, or of one of its dependencies.
func (r *reader) readBelowChart(listing survey.Listing, within surroundings) error {
	var faults []error
	listing.Files = slices.DeleteFunc(listing.Files, func(path string) bool {
		return slices.Contains([]string{chartFile, "values.yaml"}, filepath.Base(path))
	})
	listing.Folders = slices.DeleteFunc(listing.Folders, func(dir string) bool {
		switch filepath.Base(dir) {
		case "templates", "crds":
			r.addUnrendered(dir, within)
		case "charts":
			faults = append(faults, r.readDependencies(dir, within))
		default:
			return false
		}
		return true
	})
	return errors.Join(append(faults, r.readEntries(listing, within))...)
}

// readDependencies reads a charts/ folder. What Helm does not load from it is treated like any other file.
func (r *reader) readDependencies(dir string, within surroundings) error {
	if !r.visited.Enter(dir) {
		return nil
	}
	listing := survey.List(dir)
	r.addGaps(listing.Gaps...)
	isLoaded := func(path, file string) bool {
		return !strings.ContainsAny(filepath.Base(path)[:1], "._") && (within.chart == nil || within.isLoaded(file))
	}
	var faults []error
	listing.Files = slices.DeleteFunc(listing.Files, func(path string) bool { return isArchive(path) && isLoaded(path, path) })
	listing.Folders = slices.DeleteFunc(listing.Folders, func(dependency string) bool {
		if !isChart(dependency) || !isLoaded(dependency, filepath.Join(dependency, chartFile)) {
			return false
		}
		below := survey.List(dependency)
		r.addGaps(below.Gaps...)
		faults = append(faults, r.readBelowChart(below, within))
		return true
	})
	return errors.Join(append(faults, r.readEntries(listing, within))...)
}

// addUnrendered adds a gap for each file among a chart's templates that has a pod, but that Helm skips because of its name.
func (r *reader) addUnrendered(dir string, within surroundings) {
	if within.chart == nil || !r.visited.Enter(dir) {
		return
	}
	listing := survey.List(dir)
	r.addGaps(listing.Gaps...)
	for _, folder := range listing.Folders {
		r.addUnrendered(folder, within)
	}
	for _, path := range listing.Files {
		name := filepath.Base(path)
		isPartial := strings.HasPrefix(name, "_") || name != "NOTES.txt" && strings.HasSuffix(name, "NOTES.txt")
		isOddDefinition := strings.Contains("/"+within.relative(path), "/crds/") && !strings.Contains("/"+within.relative(path), "/templates/") && !survey.HasYAMLName(path)
		if within.isLoaded(path) && !isPartial && !isOddDefinition {
			continue
		}
		file := survey.Read(path)
		isUsed := within.isLoaded(path) && strings.Contains(file.Text, "{{") && (strings.Contains(file.Text, "define ") || within.isRendered(path))
		if !isUsed && len(file.Objects)+len(file.Gaps) > 0 && podtemplate.InText(file.Text) {
			r.addGaps(result.FileGap(path, "it has the manifest of a pod, and Helm passes over it for its name or by .helmignore"))
		}
	}
}

func (s surroundings) relative(path string) string {
	relative, _ := filepath.Rel(s.chartDir, path) // path was built from chartDir
	return filepath.ToSlash(relative)
}

// isLoaded reports whether Helm has loaded a file.
func (s surroundings) isLoaded(path string) bool {
	_, isLoaded := s.chart[s.relative(path)]
	return isLoaded
}

// isRendered reports whether a template reads the file by name. If so, its content is judged with the chart.
func (s surroundings) isRendered(path string) bool {
	if !s.isLoaded(path) {
		return false
	}
	for name, template := range s.chart {
		dir, _, isTemplate := strings.Cut("/"+name, "/templates/")
		own, isBelow := strings.CutPrefix("/"+s.relative(path), dir+"/")
		if isTemplate && isBelow && includes(template, strings.TrimPrefix(own, "templates")) && bytes.Contains(template, []byte("{{")) &&
			(bytes.Contains(template, []byte(".Files")) || bytes.Contains(template, []byte(".BasePath"))) {
			return true
		}
	}
	return false
}

// includes reports whether a template names a file, other than to take its checksum.
func includes(template []byte, name string) bool {
	for line := range bytes.Lines(template) {
		if bytes.Contains(line, []byte(name+`"`)) && !bytes.Contains(line, []byte("sha256sum")) && !bytes.Contains(line, []byte("sha1sum")) {
			return true
		}
	}
	return false
}
