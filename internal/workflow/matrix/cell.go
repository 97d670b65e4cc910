package matrix

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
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
	var cells []Cell
	files := map[string]string{}
	seen := map[string]bool{}
	for _, cell := range all {
		if other, named := files[cell.Scenario]; named && other != cell.only.File {
			return nil, cell.position.Errorf("two scenarios are named %q; rename one", cell.Scenario)
		}
		if !seen[cell.ID] && !slices.ContainsFunc(m.exclude, func(entry filter) bool { return entry.picks(cell) }) {
			cell.overrides.AcceptUnchecked = m.acceptUnchecked
			cells = append(cells, cell)
		}
		files[cell.Scenario] = cell.only.File
		seen[cell.ID] = true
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

// choice is one value of an axis. Its label goes in the ID.
type choice struct {
	label string
	set   func(*Cell)
}

// axis is a list of values to try. It applies to every case, or only to those that deploy its component.
type axis struct {
	component yamlfile.Field
	choices   []choice
}

func (b block) expand(builtIn []scenariofile.Scenario, defaultKubernetes string, room int) (cells []Cell, _ error) {
	axes, axesErr := b.axes()
	selected, err := b.selected(builtIn)
	if err = errors.Join(axesErr, err); err != nil {
		return nil, err
	}
	for _, one := range selected {
		for _, definition := range one.Cases {
			one.Cases = []scenariofile.Definition{definition}
			cell := Cell{Scenario: one.Name, Case: definition.Name, only: one, position: b.Position}
			cell.overrides.DefaultKubernetes = defaultKubernetes
			cells = append(cells, cell)
		}
	}
	for _, axis := range axes {
		name := axis.component.Key
		applies := func(cell Cell) bool {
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

// Resolve returns the cell's case. Without fetch it is only checked, and may be unrunnable.
func (c Cell) Resolve(fetch func(asset.File) ([]byte, error)) (scenario.Case, error) {
	c.overrides.Fetch = fetch
	cases, err := scenariofile.Resolve([]scenariofile.Scenario{c.only}, c.overrides)
	if err != nil {
		return scenario.Case{}, c.position.Errorf("the cell %s cannot be run; correct it or exclude it:\n%w", c.ID, err)
	}
	cases[0].Variant = strings.Join(c.variant, ",")
	cases[0].Provider = c.Provider
	return cases[0], nil
}

// Digest returns a checksum of the matrix file and the definitions of its cells. It is the same on every machine.
func (m Matrix) Digest(cells []Cell) (string, error) {
	// A checkout may have changed the line ends.
	text, err := yamlfile.Text(m.File, m.Text)
	digest := sha256.New()
	fmt.Fprintf(digest, "%q\n", text)
	for _, cell := range cells {
		definition, textErr := cell.only.Cases[0].Text()
		err = errors.Join(err, textErr)
		fmt.Fprintf(digest, "%s %s\n", cell.ID, definition)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// scenarioFiles lists the user's own scenario files that the cells come from.
func scenarioFiles(cells []Cell) []string {
	var files []string
	for _, cell := range cells {
		if cell.only.File != "" {
			files = append(files, filepath.Clean(cell.only.File))
		}
	}
	return sorted.Set(files)
}
