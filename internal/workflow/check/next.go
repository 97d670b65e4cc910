package check

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
)

// nextCommand returns what to run about the first case that has failed, or nil if there is nothing to suggest.
func nextCommand(results []result.Result, cells map[string]Cell) []string {
	for _, r := range results {
		if r.Verdict != result.Fail || len(r.Violations) == 0 {
			continue
		}
		if r.Fix == nil {
			return append(slices.Clip(r.Rerun), "--fix")
		}
		for _, file := range r.Fix.Files {
			switch filepath.Base(file) {
			case artifacts.FixValuesFile:
				return cells[r.ID].helmInstall(r.Rerun, file)
			case diffFile:
				return gitApply(r.Fix.DiffDir, file)
			}
		}
		return slices.DeleteFunc(slices.Clone(r.Rerun), func(argument string) bool {
			return strings.HasPrefix(argument, "--fix=") || strings.HasPrefix(argument, "--keep-pods=")
		})
	}
	return nil
}

// helmInstall returns the command that installs the chart with the user's values, and then those of the fix.
func (c Cell) helmInstall(rerun []string, fixValues string) []string {
	release := c.input.Release
	command := []string{"helm", "install", release.Name, release.Path, "--namespace=" + release.Namespace}
	if c.input.valuesFile != "" {
		command = append(command, "--values="+c.input.valuesFile)
	}
	for _, argument := range rerun {
		if flag, _, _ := strings.Cut(argument, "="); slices.Contains([]string{"--values", "--repo", "--version"}, flag) || strings.HasPrefix(flag, "--set") {
			command = append(command, argument)
		}
	}
	return append(command, "--values="+fixValues)
}

func gitApply(dir, diff string) []string {
	absolute, err := filepath.Abs(diff)
	if dir == "" || err != nil {
		return []string{"git", "apply", diff}
	}
	return []string{"git", "-C", dir, "apply", absolute}
}
