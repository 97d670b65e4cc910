package check

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
)

// valuesSearch looks for values for a case's chart.
type valuesSearch struct {
	fix.ValuesSearch
	cell   Cell
	result *result.Result
	// trials are the folders of the tries that have left a value out.
	trials []string
}

func (s *valuesSearch) next(ctx context.Context, tried []result.Result) (cases []scenario.Case, _ error) {
	layers, err := s.Next(ctx, tried)
	for i, layer := range layers {
		name := "values"
		if len(layers) > 1 {
			name = fmt.Sprint("values-", i+1)
		}
		changed := s.cell.withValues(layer, name)
		if len(layers) > 1 {
			s.trials = append(s.trials, execute.CaseDir(changed.ID()))
		}
		cases = append(cases, changed)
	}
	return cases, err
}

// withValues returns the case with one more file of values, as a variant of that name.
func (c Cell) withValues(layer json.RawMessage, name string) scenario.Case {
	changed := c.Case
	changed.Scenario = fixedScenario
	changed.Variant = strings.TrimPrefix(c.Variant+"-"+name, "-")
	changed.Steps = slices.Clone(c.Steps)
	installs := slices.Clone(c.Steps[0].Installs)
	changed.Steps[0].Installs = installs

	// Values that fix a chart add and remove no object, so its preview still serves.
	own := &installs[len(installs)-1]
	own.Chart = new(fix.WithValues(*own.Chart, layer))
	return changed
}

func (s *valuesSearch) conclude(folder execute.Folder) error {
	found, layer := s.Outcome()
	s.result.Fix.Values = found
	if err := folder.Remove(s.trials...); err != nil || layer == nil {
		return err
	}
	node, err := yamlfile.FromJSON(layer)
	if err != nil {
		return err
	}
	text, err := yamlfile.Encode(node)
	if err != nil {
		return err
	}
	header := fmt.Appendf(nil, "# Values for %s on Kubernetes %s with %s. Give them after your own.\n",
		report.OneLine(s.Release.Name), s.result.Kubernetes, strings.Join(s.result.Profiles, "+"))
	for _, unfixed := range found.Unfixed {
		header = fmt.Appendf(header, "# They do not help %s.\n", report.OneLine(unfixed.Workload))
	}
	return saveFix(folder, s.result, freeValuesName(folder, s.result.ID), append(header, text...))
}

// freeValuesName returns a name that no file in the case's folder has. An earlier file is there only if the user has given it to this run.
func freeValuesName(folder execute.Folder, id string) string {
	name := artifacts.FixValuesPrefix + ".yaml"
	for number := 2; ; number++ {
		if _, err := os.Lstat(filepath.Join(folder.Dir, execute.CaseDir(id), name)); err != nil {
			return name
		}
		name = fmt.Sprintf("%s-%d.yaml", artifacts.FixValuesPrefix, number)
	}
}
