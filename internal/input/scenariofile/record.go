package scenariofile

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// Entry is a violation as it is written under expect in a scenario file.
type Entry struct {
	Source     violation.Source `yaml:"source,omitempty"`
	Rule       string           `yaml:"rule,omitempty"`
	Workload   string           `yaml:"workload,omitempty"`
	Containers []string         `yaml:"containers,flow,omitempty"`
	Message    string           `yaml:"message,omitempty"`
	Enforced   *bool            `yaml:"enforced,omitempty"`
	Diagnosis  violation.Cause  `yaml:"diagnosis,omitempty"`
}

// EntryFor returns the entry that matches a violation. message is the text that the violation's message must contain, if any.
func EntryFor(one violation.Violation, message string) Entry {
	entry := Entry{Source: one.Source, Rule: one.Rule, Workload: one.Workload, Containers: one.Containers, Message: message}
	if one.IsOnlyLogged() {
		entry.Enforced = one.Enforced
	}
	if one.Diagnosis != nil && one.Diagnosis.Cause != violation.UnknownCause {
		entry.Diagnosis = one.Diagnosis.Cause
	}
	return entry
}

// StepToRecord returns the index of the first step whose expectation is blank or was not met, or -1. It skips a step with a stuck
// workload, since a case cannot expect that.
func StepToRecord(c scenario.Case, outcome result.Result) int {
	for i, observed := range outcome.Steps[:min(len(outcome.Steps), len(c.Steps))] {
		step := c.Steps[i]
		if outcome.WasTested() && step.Expect != nil && observed.State != "" && observed.State != result.Stuck && (observed.Verdict == result.Fail || step.Written.IsBlank) {
			return i
		}
	}
	return -1
}

// Record returns the case's file with one step's expectation changed to what was observed. Entries that were met stay as they are.
func Record(c scenario.Case, data []byte, index int, observed result.Outcome) ([]byte, error) {
	step := c.Steps[index]
	place := yamlfile.Place{Name: c.Scenario, Path: []string{"cases", c.Name}}
	if step.Written.Step > 0 {
		place.Path = append(place.Path, "steps", strconv.Itoa(step.Written.Step-1))
	}
	place.Path = append(place.Path, "expect")
	edited, err := yamlfile.Edit(step.Written.File, data, place, func(node *yaml.Node) error {
		if node.Kind == yaml.SequenceNode && step.Written.Alternative < len(node.Content) {
			node = node.Content[step.Written.Alternative]
		}
		return recordInto(node, *step.Expect, observed)
	})
	if err != nil {
		return nil, err
	}
	_, err = readScenarios(step.Written.File, edited)
	return edited, err
}

func recordInto(node *yaml.Node, expected verdict.Expectation, observed result.Outcome) error {
	if yamlfile.Lookup(node, "<<") != nil {
		var merged map[string]yaml.Node
		if err := node.Decode(&merged); err != nil {
			return err
		}
		yamlfile.Remove(node, "<<")
		for _, key := range slices.Sorted(maps.Keys(merged)) {
			yamlfile.Put(node, key, new(merged[key]))
		}
	}
	err := errors.Join(
		recordList(node, "violations", expected.Violations, observed.Missing, observed.Unexpected),
		recordList(node, "warnings", expected.Warnings, observed.MissingWarnings, observed.UnexpectedWarnings),
	)
	if len(observed.Violations) == 0 {
		yamlfile.Remove(node, "violations")
	}
	switch written := yamlfile.Lookup(node, "state"); {
	case observed.State == result.Blocked && expected.State != result.Blocked:
		yamlfile.Remove(node, "state")
		if !(verdict.Expectation{Violations: observed.Violations}).NeedsRunningPods() {
			yamlfile.Remove(node, "stableFor")
		}
	case observed.State == result.Blocked, written != nil && observed.State == result.Ready && expected.State == result.Admitted:
	default:
		yamlfile.Put(node, "state", &yaml.Node{Kind: yaml.ScalarNode, Value: string(observed.State)})
	}
	return err
}

// recordList removes the missing entries from a list in the file, and adds the unexpected ones. The list's items match expected.
func recordList(owner *yaml.Node, key string, expected, missing, unexpected []violation.Violation) error {
	list := yamlfile.Lookup(owner, key)
	if len(missing)+len(unexpected) == 0 {
		return nil
	}
	if list == nil || list.Kind != yaml.SequenceNode {
		list = &yaml.Node{Kind: yaml.SequenceNode}
		yamlfile.Put(owner, key, list)
	}
	if len(list.Content) != len(expected) {
		return errors.New("the file has changed since the run began; run it again")
	}
	var kept []*yaml.Node
	for i, item := range list.Content {
		isMissing := func(one violation.Violation) bool {
			return one.String() == expected[i].String() && one.Message == expected[i].Message
		}
		if !slices.ContainsFunc(missing, isMissing) {
			kept = append(kept, item)
		}
	}
	for _, one := range unexpected {
		entry := EntryFor(one, "")
		item := &yaml.Node{}
		if one.Rule == violation.Unknown || one.Rule == "" {
			entry.Message = secret.LongestPiece(one.Message)
		}
		if err := item.Encode(entry); err != nil {
			return err
		}
		item.Style = yaml.FlowStyle
		kept = append(kept, item)
	}
	list.Content = kept
	list.Style = 0
	owner.Style = 0
	return nil
}
