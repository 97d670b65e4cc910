// Package matrix reads a matrix file, expands it into cells, and plans their run. It also applies known failures,
// merges the results of shards, and decides whether a release is qualified.
package matrix

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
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
	Position  yamlfile.Position
	Scenarios []yamlfile.String `yaml:"scenarios"`
	// Charts are paths, or entries as in a scenario's deploy. Namespace and State are for all of them.
	Charts    []yamlfile.Node `yaml:"charts"`
	Namespace yamlfile.Node   `yaml:"namespace"`
	State     yamlfile.Node   `yaml:"state"`
	// Values and Policies have paths, or lists of paths that are combined.
	Values     yamlfile.Node     `yaml:"values"`
	Policies   yamlfile.Node     `yaml:"policies"`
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
		one, err := readBlock(node, root, providers)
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

// readBlock lets an entry of include leave out what to test, and take the file's own scenarios and charts, with what they are installed with.
func readBlock(node, root yamlfile.Node, providers []string) (block, error) {
	filled := node
	if !node.Get("scenarios").IsSet() && !node.Get("charts").IsSet() && node.Kind == yamlfile.Mapping {
		root.Fields = slices.DeleteFunc(slices.Clone(root.Fields), func(field yamlfile.Field) bool {
			return !slices.Contains([]string{"scenarios", "charts", "namespace", "state", "values", "policies"}, field.Key)
		})
		filled = root.Merge(node)
		filled.Position = node.Position
	}
	read, err := yamlfile.Decode[block](filled)
	if err == nil {
		err = read.checkSubjects()
	}
	return read, errors.Join(err, node.CheckFilled(), read.Components.CheckFilled(), checkProviders(read.Providers, providers))
}

// checkSubjects refuses a block with nothing to test, or with a key that would have no effect.
func (b block) checkSubjects() error {
	switch {
	case len(b.Scenarios)+len(b.Charts) == 0:
		return b.Position.Errorf("this needs scenarios, a list of built-in names, files or folders; or charts, a list of paths")
	case len(b.Charts) == 0 && (b.Namespace.IsSet() || b.State.IsSet() || b.Values.IsSet()):
		return b.Position.Errorf("namespace, state and values are for charts, and this has none; in a scenario, set them in the file")
	case b.State.IsSet() && b.State.Value != string(result.Admitted) && b.State.Value != string(result.Ready):
		return b.State.Errorf("state is admitted or ready; to expect violations, write a scenario")
	default:
		return nil
	}
}
