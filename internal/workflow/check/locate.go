package check

import (
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// source is a file that objects come from. For a chart or a kustomization, the first is the one that stands for the whole.
type source struct {
	path, text string
}

// locate returns where the result's workloads are written, and the containers that its violations name.
func (all finders) locate(r result.Result) (locations []result.Location) {
	containers := map[string][]string{}
	for _, one := range slices.Concat(r.Violations, r.Exempted, r.Warnings) {
		containers[one.Workload] = sorted.Set(containers[one.Workload], one.Containers)
	}
	ids := slices.Collect(maps.Keys(containers))
	for _, workload := range r.Workloads {
		ids = append(ids, workload.Workload)
	}
	for _, gap := range slices.Concat(r.Gaps, r.Accepted) {
		if _, isKnown := all.of(gap.Object).objects[gap.Object]; isKnown {
			ids = append(ids, gap.Object)
		}
	}
	for _, id := range sorted.Set(ids) {
		f := all.of(id)
		file, line := f.find(id)
		locations = append(locations, result.Location{Workload: id, File: file.path, Line: line})
		for _, name := range containers[id] {
			if at := containerLine(f.linesOf(file)[:f.endOf(file, line)], line, name); at > 0 {
				locations = append(locations, result.Location{Workload: id, Container: name, File: file.path, Line: at})
			}
		}
	}
	return locations
}

// endOf returns the last line of the object that starts at a line: the end of its document, or of its item in a List.
func (f finder) endOf(file source, line int) int {
	end := endOfDocument(f.linesOf(file), line-1)
	if next, _ := slices.BinarySearch(f.starts[file.path], line+1); next < len(f.starts[file.path]) {
		end = min(end, f.starts[file.path][next]-1)
	}
	return end
}

// finders has the finder of a case's own input, and then those of what is installed before it.
type finders []finder

func (c Cell) finders() finders {
	all := finders{newFinder(c.input.sources, c.written)}
	for _, cell := range c.first {
		all = append(all, newFinder(cell.input.sources, cell.written))
	}
	return all
}

// of returns the finder that has an object, or else the case's own.
func (all finders) of(id string) finder {
	return all[max(slices.IndexFunc(all, func(f finder) bool { return f.objects[id].Body != nil }), 0)]
}

// finder finds the file and line at which an object is written.
type finder struct {
	sources []source
	objects map[string]manifest.Object
	lines   map[string][]string
	// starts has the lines of each manifest's objects, in order.
	starts map[string][]int
	// nodes has the objects of each manifest that has been parsed, by their line.
	nodes map[string]map[int]yamlfile.Node
}

func newFinder(sources []source, objects []manifest.Object) finder {
	f := finder{sources: sources, objects: map[string]manifest.Object{}, lines: map[string][]string{}, starts: map[string][]int{}, nodes: map[string]map[int]yamlfile.Node{}}
	for _, object := range objects {
		f.objects[object.ID()] = object
		if file, line := positionOf(object); line > 0 {
			f.starts[file] = append(f.starts[file], line)
		}
	}
	for _, lines := range f.starts {
		slices.Sort(lines)
	}
	return f
}

// written returns where an object of a manifest starts, and no line for any other object.
func (f finder) written(object manifest.Object) yamlfile.Position {
	path, line := positionOf(object)
	if path == "stdin" || !slices.ContainsFunc(f.sources, func(file source) bool { return file.path == path }) {
		line = 0
	}
	return yamlfile.Position{File: path, Line: line}
}

// fieldLine returns the line of a field in the pod of a manifest's workload, or 0 for a workload of any other input.
func (f finder) fieldLine(id string, field fieldpath.Path) int {
	path, line := positionOf(f.objects[id])
	index := slices.IndexFunc(f.sources, func(file source) bool { return file.path == path })
	if index < 0 {
		return 0
	}
	if _, isParsed := f.nodes[path][line]; !isParsed {
		f.parseAround(f.sources[index], line)
	}
	return fieldpath.Path(f.objects[id].TemplatePath()).With(field...).LineIn(f.nodes[path][line])
}

// parseAround parses only the document that has a line, since a file may have thousands.
func (f finder) parseAround(file source, line int) {
	lines := f.linesOf(file)
	start := max(min(line, len(lines))-1, 0)
	for start > 0 && !strings.HasPrefix(lines[start], "---") {
		start--
	}
	text := strings.Repeat("\n", start) + strings.Join(lines[start:endOfDocument(lines, start+1)], "\n")
	if f.nodes[file.path] == nil {
		f.nodes[file.path] = map[int]yamlfile.Node{}
	}
	documents, _ := yamlfile.Documents(file.path, []byte(text)) // it has been read before
	for _, document := range documents {
		for _, node := range append([]yamlfile.Node{document.Node}, document.Get("items").Items...) {
			f.nodes[file.path][node.Line] = node
		}
	}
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

func positionOf(object manifest.Object) (file string, line int) {
	if position := filePositionPattern.FindStringSubmatch(object.Origin); position != nil {
		file = position[1]
		line, _ = strconv.Atoi(position[2]) // the pattern has checked it
	}
	return file, line
}

// find returns an object's file and line. That is exact for a manifest. In a template or a kustomization's files, it is a guess:
// the document of the same kind whose name matches best.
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
	} else if path, line := positionOf(object); line > 0 {
		if index := slices.IndexFunc(candidates, func(file source) bool { return file.path == path }); index >= 0 {
			return candidates[index], line
		}
	}
	best := slices.Concat(candidates, f.sources)[0]
	bestLine := 1
	bestScore := -1
	for _, file := range candidates {
		lines := f.linesOf(file)
		for i, line := range lines {
			if strings.TrimSpace(line) == "kind: "+object.Body.GetKind() && !strings.HasPrefix(line, " ") {
				if score := likeness(lines[i:endOfDocument(lines, i)], object.Body.GetName()); score > bestScore {
					best = file
					bestLine = i + 1
					bestScore = score
				}
			}
		}
	}
	return best, bestLine
}

var (
	nameLinePattern = regexp.MustCompile(`^\s*(?:- +|metadata: *)?\{?["']?name["']?: *["']?((?:[\w.-]|\{\{.*?\}\})*)`)
	actionPattern   = regexp.MustCompile(`\{\{.*?\}\}`)
)

// likeness scores how much of a name a document has. Of two that match equally, the one with an image wins, since the other is a patch.
func likeness(document []string, name string) (score int) {
	for _, line := range document {
		if match := nameLinePattern.FindStringSubmatch(line); match != nil {
			parts := actionPattern.Split(match[1], -1)
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(name, part) }) && (len(parts) == 1 || strings.HasSuffix(name, parts[len(parts)-1])) {
				score = 2 + 2*len(strings.Join(parts, ""))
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

// containerLine returns the line of a container's name at or after from, or 0. Ports and mounts have names too, but are indented more.
func containerLine(lines []string, from int, name string) (found int) {
	isInList := false
	shallowest := math.MaxInt
	for i := from - 1; i < len(lines); i++ {
		isInList = isInList || strings.Contains(lines[i], "ontainers")
		if match := nameLinePattern.FindStringSubmatch(lines[i]); isInList && match != nil && match[1] == name && strings.Index(lines[i], "name") < shallowest {
			found = i + 1
			shallowest = strings.Index(lines[i], "name")
		}
	}
	return found
}
