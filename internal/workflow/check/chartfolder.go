package check

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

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
func (r *reader) readChartFolder(dir string, listing survey.Listing, within setting) error {
	before := len(r.inputs)
	if err := r.readChart(dir); err != nil {
		return err
	}
	within.isAside = true
	within.chartDir = dir
	within.chart = nil
	if len(r.inputs) > before && r.inputs[before].Release != nil {
		within.chart = r.inputs[before].Release.Files
	}
	return r.readBelowChart(listing, within)
}

// readBelowChart is given the listing of a chart, or of one of its dependencies.
func (r *reader) readBelowChart(listing survey.Listing, within setting) error {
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

// readDependencies takes what Helm does not load from charts/ for anything else that is found.
func (r *reader) readDependencies(dir string, within setting) error {
	if !r.visited.Enter(dir) {
		return nil
	}
	listing := survey.List(dir)
	r.addGaps(listing.Gaps...)
	isLoaded := func(path, file string) bool {
		return !strings.ContainsAny(filepath.Base(path)[:1], "._") && (within.chart == nil || within.has(file))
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

// addUnrendered looks among a chart's templates for a pod that Helm passes over because of its file's name.
func (r *reader) addUnrendered(dir string, within setting) {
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
		if within.has(path) && !isPartial && !isOddDefinition {
			continue
		}
		file := survey.Read(path)
		isUsed := within.has(path) && strings.Contains(file.Text, "{{") && (strings.Contains(file.Text, "define ") || within.isRendered(path))
		if !isUsed && len(file.Objects)+len(file.Gaps) > 0 && podtemplate.InText(file.Text) {
			r.addGaps(result.FileGap(path, "it has the manifest of a pod, and Helm passes over it for its name or by .helmignore"))
		}
	}
}

func (s setting) relative(path string) string {
	relative, _ := filepath.Rel(s.chartDir, path) // the one was joined to the other
	return filepath.ToSlash(relative)
}

// has reports whether Helm has loaded a file.
func (s setting) has(path string) bool {
	_, isLoaded := s.chart[s.relative(path)]
	return isLoaded
}

// isRendered reports whether one of the chart's templates reads a file by its name, so that what comes of it is judged with the chart.
func (s setting) isRendered(path string) bool {
	if !s.has(path) {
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

// includes does not count a line that only takes a file's checksum.
func includes(template []byte, name string) bool {
	for line := range bytes.Lines(template) {
		if bytes.Contains(line, []byte(name+`"`)) && !bytes.Contains(line, []byte("sha256sum")) && !bytes.Contains(line, []byte("sha1sum")) {
			return true
		}
	}
	return false
}
