// Package matrix reads a matrix file, expands it into cells, and plans their run. It also applies known failures,
// merges the results of shards, and decides whether a release is qualified.
package matrix

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

const (
	apiVersion = "gauntlet/v1"
	kind       = "Matrix"
)

// Matrix is a file that has been read and checked.
type Matrix struct {
	Name string
	// File is the name in errors, and where relative paths start.
	File string
	Text []byte
	// Accepted are the entries of modelled that a qualification may rest on.
	Accepted []string

	acceptUnchecked   []verdict.Acceptance
	blocks            []block
	exclude           []filter
	known             []knownFailure
	defaultKubernetes string
}

// block is one product of axes. An axis that is left out has the one value that each case gives it.
type block struct {
	Position   yamlfile.Position
	Scenarios  []yamlfile.String `yaml:"scenarios"`
	Kubernetes []yamlfile.String `yaml:"kubernetes"`
	// Profiles has names, or lists of names that are combined.
	Profiles  yamlfile.Node     `yaml:"profiles"`
	Providers []yamlfile.String `yaml:"providers"`
	// Components maps names to lists of versions.
	Components yamlfile.Node `yaml:"components"`
}

// source has the keys of the file, besides those of its own block.
type source struct {
	APIVersion      yamlfile.String   `yaml:"apiVersion"`
	Kind            yamlfile.String   `yaml:"kind"`
	Name            yamlfile.String   `yaml:"name"`
	Summary         yamlfile.String   `yaml:"summary"`
	Include         []yamlfile.Node   `yaml:"include"`
	Exclude         []yamlfile.Node   `yaml:"exclude"`
	KnownFailures   []knownSource     `yaml:"knownFailures"`
	AcceptModelled  []yamlfile.String `yaml:"acceptModelled"`
	AcceptUnchecked []yamlfile.String `yaml:"acceptUnchecked"`
}

// Read parses a matrix. Providers are the names that it may use.
func Read(file string, text []byte, providers []string) (Matrix, error) {
	documents, err := yamlfile.Documents(file, text)
	if err != nil {
		return Matrix{}, err
	}
	if len(documents) != 1 || documents[0].Get("apiVersion").Value != apiVersion || documents[0].Get("kind").Value != kind {
		return Matrix{}, yamlfile.Position{File: file, Line: 1}.Errorf("this is not a matrix; one is a single document with apiVersion: %s and kind: %s", apiVersion, kind)
	}
	root := documents[0].Node
	ownKeys := yamlfile.Keys(reflect.TypeFor[source]())
	axes := yamlfile.Keys(reflect.TypeFor[block]())
	if err := checkKeys(root, slices.Concat(ownKeys, axes)); err != nil {
		return Matrix{}, err
	}
	parsed, err := yamlfile.Decode[source](root.Without(axes...))
	faults := []error{err}
	if !namePattern.MatchString(parsed.Name.Value) {
		faults = append(faults, cmp.Or(parsed.Name.Position, root.Position).Errorf("a matrix needs a name of up to 40 lower-case letters, digits and dashes"))
	}
	m := Matrix{Name: parsed.Name.Value, File: file, Text: text, Accepted: yamlfile.Values(parsed.AcceptModelled)}
	m.acceptUnchecked = scenariofile.Acceptances(parsed.AcceptUnchecked)
	blocks := parsed.Include
	if own := root.Without(ownKeys...); len(own.Fields) > 0 || len(blocks) == 0 {
		blocks = slices.Insert(blocks, 0, own)
	}
	for _, node := range blocks {
		one, err := readBlock(node, root.Get("scenarios"), providers)
		m.blocks = append(m.blocks, one)
		faults = append(faults, err)
	}
	for _, node := range parsed.Exclude {
		one, err := readFilter(node, providers)
		m.exclude = append(m.exclude, one)
		faults = append(faults, err)
	}
	for _, entry := range parsed.KnownFailures {
		one, err := entry.read(providers)
		m.known = append(m.known, one)
		faults = append(faults, err)
	}
	return m, errors.Join(faults...)
}

var namePattern = regexp.MustCompile(`^[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?$`)

func checkKeys(node yamlfile.Node, known []string) error {
	var faults []error
	for _, field := range node.Fields {
		if !slices.Contains(known, field.Key) {
			faults = append(faults, field.Wrap(suggest.Unknown("key", field.Key, known)))
		}
	}
	return errors.Join(faults...)
}

func checkProviders(names []yamlfile.String, known []string) error {
	for _, name := range names {
		if !slices.Contains(known, name.Value) {
			return name.Wrap(suggest.Unknown("provider", name.Value, known))
		}
	}
	return nil
}

// readBlock lets an entry of include leave out the scenarios, and take the file's own.
func readBlock(node, scenarios yamlfile.Node, providers []string) (block, error) {
	read, err := yamlfile.Decode[block](node)
	if err == nil && len(read.Scenarios) == 0 {
		if read.Scenarios, err = yamlfile.Decode[[]yamlfile.String](scenarios); err == nil && len(read.Scenarios) == 0 {
			err = node.Errorf("this needs scenarios: a list of built-in names, files or folders")
		}
	}
	return read, errors.Join(err, node.CheckFilled(), read.Components.CheckFilled(), checkProviders(read.Providers, providers))
}
