package matrix

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

const (
	autoProvider = "auto"
	// maxCells is far above what a night can run.
	maxCells = 20000
)

// Cell is one case at one value of every axis.
type Cell struct {
	// ID has the case and the values that the matrix gives, so it stays the same when a pinned patch or the chosen provider changes.
	ID       string
	Scenario string
	Case     string
	// Provider is empty for auto.
	Provider string

	at        scenariofile.Coordinates
	variant   []string
	overrides scenariofile.Overrides
	// only is the scenario with just this case.
	only     scenariofile.Scenario
	position yamlfile.Position
	// isChart is set if the matrix names a chart, and no scenario.
	isChart bool
}

// Expand returns the cells in the order of the file. A cell that is in two blocks is returned once.
func (m Matrix) Expand(builtIn []scenariofile.Scenario) ([]Cell, error) {
	var all []Cell
	for _, block := range m.blocks {
		cells, err := block.expand(builtIn, m.defaultKubernetes, maxCells-len(all))
		if err != nil {
			return nil, err
		}
		all = append(all, cells...)
	}
	for _, entry := range m.exclude {
		if !slices.ContainsFunc(all, entry.picks) {
			return nil, entry.Errorf("this excludes no cell; correct it or remove it")
		}
	}
	cells, err := distinct(all)
	if err != nil {
		return nil, err
	}
	cells = slices.DeleteFunc(cells, func(cell Cell) bool {
		return slices.ContainsFunc(m.exclude, func(entry filter) bool { return entry.picks(cell) })
	})
	for i := range cells {
		cells[i].overrides.AcceptUnchecked = m.acceptUnchecked
	}
	if len(cells) == 0 {
		return nil, fmt.Errorf("%s: every cell is excluded", m.File)
	}
	for _, entry := range m.known {
		if !slices.ContainsFunc(cells, entry.picks) {
			return nil, entry.Errorf("this known failure is about no cell; correct it or remove it")
		}
	}
	return cells, nil
}

// distinct keeps the first cell of each id. It refuses two that differ, since one of them would never run.
func distinct(all []Cell) (cells []Cell, _ error) {
	files := map[string]string{}
	firsts := map[string]Cell{}
	for _, cell := range all {
		if other, named := files[cell.Scenario]; named && other != cell.only.File {
			return nil, cell.position.Errorf("two scenarios are named %q; rename one", cell.Scenario)
		}
		files[cell.Scenario] = cell.only.File
		if first, isRepeated := firsts[cell.ID]; !isRepeated {
			firsts[cell.ID] = cell
			cells = append(cells, cell)
		} else if first.definition() != cell.definition() {
			return nil, cell.position.Errorf("two different cells have the id %s; give one of the charts a name, or rename one of the files", cell.ID)
		}
	}
	return cells, nil
}

func (c Cell) definition() string {
	text, _ := c.only.Cases[0].Text() // Digest reports a fault
	return fmt.Sprintf("%s %q %q", text, cleanPaths(c.overrides.Values), cleanPaths(c.overrides.Policies))
}

func cleanPaths(files []yamlfile.String) (paths []string) {
	for _, file := range files {
		paths = append(paths, path.Clean(file.Value))
	}
	return paths
}

// choice is one value of an axis. Its label goes in the ID.
type choice struct {
	label string
	set   func(*Cell)
}

// axis is a list of values to try. It applies to every case, or only to those that deploy its component, or only to charts.
type axis struct {
	isForCharts bool
	component   yamlfile.Field
	choices     []choice
}

func (b block) expand(builtIn []scenariofile.Scenario, defaultKubernetes string, room int) ([]Cell, error) {
	axes, axesErr := b.axes()
	cells, err := b.subjects(builtIn)
	if err = errors.Join(axesErr, err); err != nil {
		return nil, err
	}
	for i := range cells {
		cells[i].overrides.DefaultKubernetes = defaultKubernetes
	}
	for _, axis := range axes {
		name := axis.component.Key
		applies := func(cell Cell) bool {
			if axis.isForCharts {
				return cell.isChart
			}
			return name == "" || slices.ContainsFunc(cell.coordinates().Components, func(one result.Component) bool { return one.Name == name })
		}
		if !slices.ContainsFunc(cells, applies) {
			return nil, axis.component.Errorf("none of these scenarios deploys %q; check the name", name)
		}
		cells = axis.multiply(cells, applies, room)
		if len(cells) > room {
			return nil, b.Position.Errorf("the matrix has more than %d cells; split it", maxCells)
		}
	}
	for i := range cells {
		cell := &cells[i]
		cell.at = cell.coordinates()
		cell.ID = scenario.Case{Scenario: cell.Scenario, Name: cell.Case, Variant: strings.Join(cell.variant, ",")}.ID()
	}
	return cells, nil
}

// subjects returns a cell for each case of the block's scenarios, and for each of its charts.
func (b block) subjects(builtIn []scenariofile.Scenario) (cells []Cell, _ error) {
	selected, err := b.selected(builtIn)
	if err != nil {
		return nil, err
	}
	for _, one := range selected {
		for _, definition := range one.Cases {
			one.Cases = []scenariofile.Definition{definition}
			cells = append(cells, Cell{Scenario: one.Name, Case: definition.Name, only: one, position: b.Position})
		}
	}
	for _, entry := range b.Charts {
		one, err := scenariofile.ForChart(entry, b.Namespace, b.State)
		if err != nil {
			return nil, err
		}
		cells = append(cells, Cell{Scenario: one.Name, Case: scenariofile.ChartCase, only: one, position: entry.Position, isChart: true})
	}
	return cells, nil
}

func (c Cell) coordinates() scenariofile.Coordinates {
	return c.only.Cases[0].Coordinates(c.overrides)
}

// multiply stops once it has more cells than there is room for.
func (a axis) multiply(cells []Cell, applies func(Cell) bool, room int) (product []Cell) {
	for i := 0; i < len(cells) && len(product) <= room; i++ {
		if !applies(cells[i]) {
			product = append(product, cells[i])
			continue
		}
		for _, choice := range a.choices {
			cell := cells[i]
			choice.set(&cell)
			if choice.label != "" {
				cell.variant = append(slices.Clone(cell.variant), choice.label)
			}
			product = append(product, cell)
		}
	}
	return product
}

// selected returns the block's scenarios. A selector that does not start with a built-in name is a path, relative to the matrix file.
func (b block) selected(builtIn []scenariofile.Scenario) ([]scenariofile.Scenario, error) {
	if len(b.Scenarios) == 0 {
		return nil, nil
	}
	selectors := make([]string, len(b.Scenarios))
	for i, text := range b.Scenarios {
		name, _, _ := strings.Cut(text.Value, "/")
		selectors[i] = text.Value
		if _, err := os.Stat(text.Resolve(name)); (err == nil || strings.Contains(name, ".")) && !filepath.IsAbs(text.Value) &&
			!slices.ContainsFunc(builtIn, func(one scenariofile.Scenario) bool { return one.Name == name }) {
			selectors[i] = text.Resolve(text.Value)
		}
		if _, err := scenariofile.Select(builtIn, selectors[i:i+1]); err != nil {
			return nil, text.Wrap(err)
		}
	}
	return scenariofile.Select(builtIn, selectors)
}
