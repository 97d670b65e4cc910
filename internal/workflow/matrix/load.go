package matrix

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
)

// Loaded is a matrix whose every cell has been checked.
type Loaded struct {
	Matrix
	Cells []Cell
	// cases has each cell's case, resolved without fetching any upstream file.
	cases []scenario.Case
}

// Load takes a file or, if there is none, the name of a built-in matrix. defaultKubernetes is for the cells that name no version.
func Load(file, defaultKubernetes string) (loaded Loaded, err error) {
	text, err := limit.ReadFile(file)
	if builtIn, builtInErr := scenarios.Matrix(file); err != nil && builtInErr == nil {
		text = builtIn
		err = nil
	}
	if err != nil {
		return loaded, fmt.Errorf("%w; name a matrix file, or one of the built-in nightly and release", err)
	}
	builtIn, err := builtin.Select(nil)
	if err != nil {
		return loaded, err
	}
	if loaded.Matrix, err = Read(file, text, provider.Names()); err != nil {
		return loaded, err
	}
	loaded.defaultKubernetes = defaultKubernetes
	if loaded.Cells, err = loaded.Expand(builtIn); err != nil {
		return loaded, err
	}
	loaded.cases, err = resolveCells(loaded.Cells, nil, nil)
	return loaded, err
}

func resolveCells(cells []Cell, fetch func(asset.File) ([]byte, error), accept []verdict.Acceptance) ([]scenario.Case, error) {
	// One mistake on an axis shows in many cells.
	const maxFaults = 5
	cases := make([]scenario.Case, len(cells))
	var faults []error
	for i := 0; i < len(cells) && len(faults) < maxFaults; i++ {
		var err error
		if cases[i], err = cells[i].Resolve(fetch); err != nil {
			faults = append(faults, err)
		}
		cases[i].AcceptUnchecked = append(cases[i].AcceptUnchecked, accept...)
	}
	return cases, errors.Join(faults...)
}

func inputChecksums(cases []scenario.Case) (map[string]string, error) {
	checksums := map[string]string{}
	for _, c := range cases {
		var err error
		if checksums[c.ID()], err = scenariofile.Checksum(c); err != nil {
			return nil, exit.Untested(err)
		}
	}
	return checksums, nil
}

// filesDigest returns a checksum of all that the cells deploy from the user's own files.
func (m Loaded) filesDigest() (string, error) {
	checksums, err := inputChecksums(m.cases)
	digest := sha256.New()
	for _, c := range m.cases {
		fmt.Fprintln(digest, checksums[c.ID()])
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// Split divides the cells into shards. It considers every provider, whatever the flags or this machine allow,
// so that every machine makes the same shards.
func (m Loaded) Split(count int) ([]planner.Shard, error) {
	var providers []planner.Provider
	for _, provider := range (provider.Config{}).All() {
		providers = append(providers, planner.Provider{Name: provider.Name(), Capabilities: provider.Capabilities()})
	}
	return planner.Split(m.cases, providers, count)
}
