package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
)

// loadedMatrix is a matrix whose every cell has been checked.
type loadedMatrix struct {
	matrix.Matrix
	cells []matrix.Cell
	// cases are the cells' own, in order, without anything from upstream.
	cases []scenario.Case
}

// loadMatrix takes a file or, if there is none, the name of a built-in matrix.
func loadMatrix(file string) (loaded loadedMatrix, err error) {
	text, err := limit.ReadFile(file)
	if builtIn, builtInErr := scenarios.Matrix(file); err != nil && builtInErr == nil {
		text, err = builtIn, nil
	}
	if err != nil {
		return loaded, fmt.Errorf("%w; name a matrix file, or one of the built-in nightly and release", err)
	}
	builtIn, err := selectScenarios(nil)
	if err != nil {
		return loaded, err
	}
	if loaded.Matrix, err = matrix.Read(file, text, providerNames()); err != nil {
		return loaded, err
	}
	if loaded.cells, err = loaded.Expand(builtIn); err != nil {
		return loaded, err
	}
	loaded.cases, err = resolveCells(loaded.cells, nil, nil)
	return loaded, err
}

func resolveCells(cells []matrix.Cell, fetch func(asset.File) ([]byte, error), accept []verdict.Acceptance) ([]scenario.Case, error) {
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

func checksumsOf(cases []scenario.Case) (map[string]string, error) {
	checksums := map[string]string{}
	for _, c := range cases {
		var err error
		if checksums[c.ID()], err = scenariofile.Checksum(c); err != nil {
			return nil, untested(err)
		}
	}
	return checksums, nil
}

// filesDigest stands for all that the cells deploy from the user's own files.
func (m loadedMatrix) filesDigest() (string, error) {
	checksums, err := checksumsOf(m.cases)
	digest := sha256.New()
	for _, c := range m.cases {
		fmt.Fprintln(digest, checksums[c.ID()])
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// split goes by every provider, whichever the flags or this machine allow.
func (m loadedMatrix) split(count int) ([]planner.Shard, error) {
	var providers []planner.Provider
	for _, provider := range (providerSettings{}).providers() {
		providers = append(providers, planner.Provider{Name: provider.Name(), Capabilities: provider.Capabilities()})
	}
	return planner.Split(m.cases, providers, count)
}
