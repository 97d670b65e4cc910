package check

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// nextStep says what to run about the first case that has failed, or returns "" if there is nothing to suggest.
func nextStep(results []result.Result, cells map[string]Cell) string {
	index := slices.IndexFunc(results, func(r result.Result) bool { return r.Verdict == result.Fail && len(r.Violations) > 0 })
	if index < 0 {
		return ""
	}
	switch r := results[index]; {
	case r.Fix == nil:
		return report.Command(append(slices.Clip(r.Rerun), "--fix"))
	case r.Fix.Values != nil && len(r.Fix.Values.Fixed) > 0:
		// The values are the last file of a fix.
		return cells[r.ID].helmInstall(r.Rerun, r.Fix.Files[len(r.Fix.Files)-1])
	case len(r.Fix.Apply) > 0:
		return report.Command(r.Fix.Apply)
	default:
		return "make the change yourself, and run " + report.Command(slices.DeleteFunc(slices.Clone(r.Rerun), func(argument string) bool {
			return strings.HasPrefix(argument, "--fix=") || strings.HasPrefix(argument, "--keep-pods=")
		}))
	}
}

// helmInstall returns the command that installs the chart with the user's values, and then those of the fix. Where such a command would lack
// a hidden value, or what --with installs, it says only what to add to the user's own.
func (c Cell) helmInstall(rerun []string, fixValues string) string {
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
	last := []string{"--values=" + fixValues}
	if text := report.Command(command); len(c.first) > 0 || strings.Contains(text, secret.Mark) {
		return "add " + report.Command(last) + " to the end of your helm install"
	}
	return report.Command(append(command, last...))
}
