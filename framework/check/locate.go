package check

import (
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/internal/sorted"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// source is a file that objects come from. For a chart or a kustomization, the first is the one that stands for the whole.
type source struct {
	path, text string
}

// locate returns where the result's workloads are written, and the containers that its violations name.
func (f finder) locate(r result.Result) (locations []result.Location) {
	containers := map[string][]string{}
	for _, one := range slices.Concat(r.Violations, r.Exempted) {
		containers[one.Workload] = sorted.Set(containers[one.Workload], one.Containers)
	}
	for _, id := range sorted.Set(slices.Collect(maps.Keys(containers)), workloadsOf(r)) {
		file, line := f.find(id)
		locations = append(locations, result.Location{Workload: id, File: file.path, Line: line})
		for _, name := range containers[id] {
			if at := containerLine(f.linesOf(file), line, name); at > 0 {
				locations = append(locations, result.Location{Workload: id, Container: name, File: file.path, Line: at})
			}
		}
	}
	return locations
}

// undeployed returns the workloads that the result says nothing of. Helm sends none once a hook has failed.
func (f finder) undeployed(r result.Result) (gaps []result.NotChecked) {
	mentioned := map[string]bool{}
	for _, id := range workloadsOf(r) {
		mentioned[id] = true
	}
	for _, gap := range r.NotChecked {
		mentioned[gap.Object] = true
	}
	for _, id := range slices.Sorted(maps.Keys(f.objects)) {
		if object := f.objects[id]; object.Role() == manifest.Workload && object.Body.GetName() != "" && !mentioned[id] {
			gaps = append(gaps, result.NotChecked{Object: id, Reason: "it was not deployed, as happens once a hook has failed"})
		}
	}
	return gaps
}

func workloadsOf(r result.Result) (ids []string) {
	for _, workload := range r.Workloads {
		ids = append(ids, workload.Workload)
	}
	return ids
}

type finder struct {
	sources []source
	objects map[string]manifest.Object
	lines   map[string][]string
}

func (in Input) newFinder(kubernetes string) finder {
	f, objects := finder{sources: in.sources, objects: map[string]manifest.Object{}, lines: map[string][]string{}}, in.Objects
	// Only a preview says which template an object is from.
	if version, err := release.Parse(kubernetes); in.Release != nil && err == nil {
		objects, _ = in.Release.Preview(version) // without one, the chart as a whole is named
		objects = manifest.Place(objects, in.Release.Namespace)
	}
	for _, object := range objects {
		f.objects[object.ID()] = object
	}
	return f
}

func (f finder) linesOf(file source) []string {
	if f.lines[file.path] == nil {
		f.lines[file.path] = strings.Split(file.text, "\n")
	}
	return f.lines[file.path]
}

var (
	filePositionPattern = regexp.MustCompile(`(?s)^(.*):(\d+)$`)
	templatePattern     = regexp.MustCompile(`^what [^/]+(/.*) renders`)
)

// find is exact for a manifest. In a template or a kustomization's files, it takes the object's kind where most of its name is.
func (f finder) find(id string) (source, int) {
	object, isKnown := f.objects[id]
	if !isKnown {
		return f.sources[0], 1
	}
	candidates := f.sources
	if template := templatePattern.FindStringSubmatch(object.Origin); template != nil {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(file source) bool {
			return filepath.Join(filepath.Dir(f.sources[0].path), template[1]) != file.path
		})
	} else if position := filePositionPattern.FindStringSubmatch(object.Origin); position != nil {
		if index := slices.IndexFunc(candidates, func(file source) bool { return file.path == position[1] }); index >= 0 {
			line, _ := strconv.Atoi(position[2]) // the pattern has checked it
			return candidates[index], line
		}
	}
	best, bestLine, bestScore := slices.Concat(candidates, f.sources)[0], 1, -1
	for _, file := range candidates {
		lines := f.linesOf(file)
		for i, line := range lines {
			if strings.TrimSpace(line) == "kind: "+object.Body.GetKind() && !strings.HasPrefix(line, " ") {
				if score := likeness(lines[i:endOfDocument(lines, i)], object.Body.GetName()); score > bestScore {
					best, bestLine, bestScore = file, i+1, score
				}
			}
		}
	}
	return best, bestLine
}

var nameLinePattern = regexp.MustCompile(`^\s*(?:- +)?\{?["']?name["']?: *["']?([\w.-]*)`)

// likeness is highest for a document that has the longest part of a name, and among those for one that is no mere patch.
func likeness(document []string, name string) (score int) {
	for _, line := range document {
		if match := nameLinePattern.FindStringSubmatch(line); match != nil {
			if strings.Contains(name, match[1]) {
				score = 2 * len(match[1])
			}
			break
		}
	}
	if slices.ContainsFunc(document, func(line string) bool { return strings.Contains(line, "image:") }) {
		score++
	}
	return score
}

func endOfDocument(lines []string, from int) int {
	if end := slices.IndexFunc(lines[from:], func(line string) bool { return strings.HasPrefix(line, "---") }); end > 0 {
		return from + end
	}
	return len(lines)
}

// containerLine returns the line of a container's name in the document at a line, or 0. Ports and mounts have names too, and are deeper.
func containerLine(lines []string, from int, name string) (found int) {
	isInList, shallowest := false, math.MaxInt
	for i, end := from-1, endOfDocument(lines, from-1); i < end; i++ {
		isInList = isInList || strings.Contains(lines[i], "ontainers")
		if match := nameLinePattern.FindStringSubmatch(lines[i]); isInList && match != nil && match[1] == name && strings.Index(lines[i], "name") < shallowest {
			found, shallowest = i+1, strings.Index(lines[i], "name")
		}
	}
	return found
}
