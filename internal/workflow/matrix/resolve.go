package matrix

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
)

// Resolve returns the cell's case. Without fetch it is only checked, and may be unrunnable.
func (c Cell) Resolve(fetch func(asset.File) ([]byte, error)) (scenario.Case, error) {
	c.overrides.Fetch = fetch
	cases, err := scenariofile.Resolve([]scenariofile.Scenario{c.only}, c.overrides)
	if err != nil {
		return scenario.Case{}, c.position.Errorf("the cell %s cannot be run; correct it or exclude it:\n%w", c.ID, err)
	}
	resolved := cases[0]
	resolved.Variant = strings.Join(c.variant, ",")
	resolved.Provider = c.Provider
	// A chart is judged as gauntlet check judges it.
	resolved.AsController = c.isChart
	resolved.NearestSCC = c.isChart
	if c.isChart && resolved.Unrunnable == nil && !mayHavePods(resolved) {
		return resolved, c.position.Errorf("the cell %s makes no pod, so there is nothing to judge; check its values, or exclude it", c.ID)
	}
	resolved.Product = &result.Product{Values: yamlfile.Values(c.overrides.Values), Policies: yamlfile.Values(c.overrides.Policies)}
	resolved.Product.Charts, err = chartsOf(resolved)
	return resolved, err
}

func mayHavePods(c scenario.Case) bool {
	return slices.ContainsFunc(c.Objects(), account.MayMakePods) || slices.ContainsFunc(releasesOf(c), chart.Release.MayRenderMore)
}

func releasesOf(c scenario.Case) (releases []chart.Release) {
	for _, step := range c.Steps {
		for _, install := range step.Installs {
			if install.Chart != nil {
				releases = append(releases, *install.Chart)
			}
		}
	}
	return releases
}

// chartFiles returns the paths of a case's charts and files of values. One that is not on this machine has an empty path.
func chartFiles(c scenario.Case) (files []string) {
	for _, release := range releasesOf(c) {
		files = append(files, release.Path)
		for _, values := range release.ValuesFiles {
			files = append(files, values.Path)
		}
	}
	return files
}

func chartsOf(c scenario.Case) (charts []result.Chart, _ error) {
	for _, release := range releasesOf(c) {
		metadata, err := release.Metadata()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", release.Origin, err)
		}
		one := result.Chart{Name: metadata.Name, Version: metadata.Version, AppVersion: metadata.AppVersion}
		for _, file := range release.ValuesFiles {
			one.Values = append(one.Values, file.Name)
		}
		if !slices.ContainsFunc(charts, func(other result.Chart) bool { return reflect.DeepEqual(one, other) }) {
			charts = append(charts, one)
		}
	}
	return charts, nil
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

// ownFiles lists the user's scenario files, and the charts, values, manifests and policies on this machine that the cells deploy.
func (m Loaded) ownFiles() []string {
	files := m.namedFiles()
	for i, c := range m.cases {
		if m.Cells[i].only.File == "" {
			continue
		}
		files = append(files, chartFiles(c)...)
		for _, object := range slices.Concat(c.Objects(), c.Profile.Policies) {
			files = append(files, object.File)
		}
	}
	// What was downloaded, or is built in, is not there.
	files = slices.DeleteFunc(sorted.Set(files), func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
	for i, file := range files {
		files[i] = filepath.Clean(file)
	}
	return sorted.Set(files)
}
