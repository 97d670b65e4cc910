package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/gauntlet-e2e/gauntlet/internal/base/bounded"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Variant is a release with more values, which is rendered to see what they change.
type Variant struct {
	// Values are in JSON, and come after the release's own files.
	Values json.RawMessage
	// IsProbe puts the values after --set too, and does not hold them to the chart's schema.
	IsProbe bool
	// IsTraced puts a comment before each key that a template writes. Trace reads it.
	IsTraced bool
}

// Sketch is what a variant renders for an install.
type Sketch struct {
	// Documents are the texts of the objects that have containers.
	Documents []string
	// Objects counts the documents that have a kind, by their template.
	Objects map[string]int
	Fault   string
}

const (
	sketchJobName = "sketch"
	// sketchesAtOnce share one child process, whose start costs more than a small chart's rendering.
	sketchesAtOnce = 6
)

type sketchJob struct {
	Render   renderJob
	Variants []Variant
}

// Sketch renders the variants with no cluster, and returns their sketches in the same order.
func (r Release) Sketch(ctx context.Context, server Server, variants []Variant) ([]Sketch, error) {
	sketches := make([]Sketch, len(variants))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for start := 0; start < len(variants); start += sketchesAtOnce {
		job := sketchJob{Render: r.newJob(server, common.ReleaseOptions{Revision: 1, IsInstall: true}), Variants: variants[start:min(start+sketchesAtOnce, len(variants))]}
		group.Go(func() error { return job.run(ctx, sketches[start:]) })
	}
	return sketches, group.Wait()
}

// run fills in the job's sketches. If together they exceed the limits, each gets a process of its own.
func (j sketchJob) run(ctx context.Context, into []Sketch) error {
	sketches, err := bounded.Run[[]Sketch](ctx, sketchJobName, j)
	if _, isExceeded := errors.AsType[bounded.Exceeded](err); !isExceeded {
		copy(into, sketches)
		return err
	}
	if len(j.Variants) == 1 {
		into[0].Fault = "it takes more than " + err.Error()
		return nil
	}
	for i := range j.Variants {
		if err := (sketchJob{Render: j.Render, Variants: j.Variants[i : i+1]}).run(ctx, into[i:]); err != nil {
			return err
		}
	}
	return nil
}

func (j sketchJob) compute() []Sketch {
	sketches := make([]Sketch, len(j.Variants))
	for i, variant := range j.Variants {
		job := j.Render
		if !variant.IsProbe && len(variant.Values) > 0 {
			job.Values = append(slices.Clip(job.Values), variant.Values)
		}
		files, err := job.files(&renderOutput{Asked: Lookups{}}, variant.prepare)
		if err != nil {
			sketches[i].Fault = err.Error()
		}
		sketches[i].Objects = map[string]int{}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			for _, document := range releaseutil.SplitManifests(files[name]) {
				if strings.Contains(document, "kind") {
					sketches[i].Objects[name]++
				}
				if strings.Contains(document, "containers") && !strings.Contains(name, "/crds/") {
					sketches[i].Documents = append(sketches[i].Documents, document)
				}
			}
		}
	}
	return sketches
}

func (v Variant) prepare(loaded *helmchart.Chart, values map[string]any) map[string]any {
	walkCharts(loaded, func(one *helmchart.Chart) {
		if v.IsProbe || v.IsTraced {
			one.Schema = nil
		}
		for i := 0; v.IsTraced && i < len(one.Templates); i++ {
			_, below, _ := strings.Cut(path.Join(one.ChartFullPath(), one.Templates[i].Name), "/")
			one.Templates[i].Data = withTraces(below, one.Templates[i].Data)
		}
	})
	if !v.IsProbe {
		return values
	}
	probes, _ := loader.LoadValues(bytes.NewReader(v.Values)) // they are JSON of gauntlet's own
	return loader.MergeMaps(values, probes)
}

func walkCharts(loaded *helmchart.Chart, visit func(*helmchart.Chart)) {
	visit(loaded)
	for _, dependency := range loaded.Dependencies() {
		walkCharts(dependency, visit)
	}
}

var (
	keyLinePattern = regexp.MustCompile(`^( *)(?:- +)?[A-Za-z]+:(?:\s|$)`)
	tracePattern   = regexp.MustCompile(`#gauntlet:(.+):(\d+)\s*$`)
)

func withTraces(name string, template []byte) (traced []byte) {
	for i, line := range bytes.SplitAfter(template, []byte("\n")) {
		if match := keyLinePattern.FindSubmatch(line); match != nil {
			traced = fmt.Appendf(traced, "%s#gauntlet:%s:%d\n", match[1], name, i+1)
		}
		traced = append(traced, line...)
	}
	return traced
}

// Trace returns where the line of a traced document is written, below the chart's folder. For a line that comes from the values, that is
// the key above it.
func Trace(document string, line int) yamlfile.Position {
	lines := strings.Split(document, "\n")
	for _, text := range slices.Backward(lines[:min(line, len(lines))]) {
		if match := tracePattern.FindStringSubmatch(text); match != nil {
			number, _ := strconv.Atoi(match[2]) // the pattern has checked it
			return yamlfile.Position{File: match[1], Line: number}
		}
	}
	return yamlfile.Position{}
}

// Template is the text of one of a chart's templates.
type Template struct {
	// Scope is where its chart's values are among those of the release. It is empty except in a subchart.
	Scope []string
	Text  string
}

// Unfold returns the values as the templates see them, with every subchart's defaults, and the templates that are in use.
func (r Release) Unfold() (values map[string]any, templates []Template, _ error) {
	loaded, given, err := r.Load()
	if err == nil {
		err = chartutil.ProcessDependencies(loaded, given)
	}
	if err != nil {
		return nil, nil, err
	}
	walkCharts(loaded, func(one *helmchart.Chart) {
		for _, template := range one.Templates {
			templates = append(templates, Template{Scope: strings.Split(one.ChartPath(), ".")[1:], Text: string(template.Data)})
		}
	})
	values, err = util.CoalesceValues(loaded, given)
	return values, templates, err
}
