package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// withEachValues returns a chart once for each file that --each-values matches. A pattern starts at the chart's folder or, if it matches
// nothing there, at the working folder. A chart for which nothing matches is returned as it is.
func (r *reader) withEachValues(in Input, dir string) (variants []Input, _ error) {
	var files []string
	for _, pattern := range r.Chart.EachValues {
		found, err := filepath.Glob(filepath.Join(escapePattern(dir), pattern))
		if len(found) == 0 && err == nil {
			found, err = filepath.Glob(pattern)
		}
		if err != nil {
			return nil, fmt.Errorf("--each-values %s: %w; write it like 'ci/*-values.yaml'", pattern, err)
		}
		if len(found) > 0 {
			r.matchedPatterns = append(r.matchedPatterns, pattern)
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return []Input{in}, nil
	}
	for _, file := range sorted.Set(files) {
		layers, err := chart.ReadValues([]string{file})
		if err != nil {
			return nil, err
		}
		release := *in.Release
		release.Values = slices.Concat(layers, release.Values)
		release.Origin += " with " + file
		variant := in
		variant.Release = &release
		variant.valuesFile = file
		variants = append(variants, variant)
	}
	r.eachValues = append(r.eachValues, files...)
	return variants, nil
}

// escapePattern returns the pattern that matches just this path.
func escapePattern(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
}

// checkPatterns refuses a pattern that has matched nothing, with which a gate would pass on the default values alone.
func (r *reader) checkPatterns() error {
	for _, pattern := range r.Chart.EachValues {
		if !slices.Contains(r.matchedPatterns, pattern) {
			return fmt.Errorf("--each-values %s matches no file, in a chart's folder or in this one; check the pattern", pattern)
		}
	}
	return nil
}

// isVariantOf reports whether two inputs are one chart with different values. They are never deployed together.
func (in Input) isVariantOf(other Input) bool {
	return in.valuesFile != other.valuesFile && in.Release != nil && other.Release != nil && in.Release.Path == other.Release.Path
}
