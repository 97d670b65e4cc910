// Package triage finds violations in text as people paste it.
//
// It undoes the damage in two stages. First each line loses its colours, typography and margins. Then the lines become a passage,
// which has no escapes and no spacing, so that it reads the same wherever it was wrapped. A reader for each form of message finds
// where one ends, puts its spacing back, and hands it to the parsers in internal/rules, which also supply the wordings.
package triage

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
)

// Finding is a violation, where it first appears.
type Finding struct {
	violation.Violation
	Line    int `json:"line"`
	EndLine int `json:"endLine"`
	// Cut is set where the text lacks a part of the message, which may have named more violations or containers.
	Cut bool `json:"cut,omitempty"`
	// Level is the Pod Security level, if the message names it.
	Level       string `json:"level,omitempty"`
	Explanation string `json:"explanation"`
	// Scenario is a built-in case that expects this rule.
	Scenario string `json:"scenario,omitempty"`
}

// Message is one refusal, warning or record, with its damage undone.
type Message struct {
	Text          string
	Line, EndLine int
	Cut           bool
	Violations    []violation.Violation
	// Level and Version are the Pod Security policy, if the message names it.
	Level, Version string
	// Pod and Namespace are set if the text around the message names them. Controller is the kind that created the pod.
	Pod, Namespace, Controller string
}

// Report has each message once, in the order of the text. One that has the violations of an earlier one is a repeat.
type Report struct {
	Messages []Message
	Clues
}

// Findings returns each violation once, as enforced if any message has it enforced.
// It leaves out a violation of a cut message if a whole message has it too.
func (r Report) Findings() []Finding {
	whole := map[string][]violation.Violation{}
	hasWhole := map[violation.Source]bool{}
	for _, message := range r.Messages {
		for _, one := range message.Violations {
			if !message.Cut {
				whole[one.Name()] = append(whole[one.Name()], one)
				hasWhole[one.Source] = true
			}
		}
	}
	findings := []Finding{}
	indexes := map[string]int{}
	for _, message := range r.Messages {
		for _, finding := range message.Findings() {
			index, isRepeat := indexes[finding.Key()]
			switch {
			case message.Cut && finding.Rule == violation.Unknown && hasWhole[finding.Source] && finding.Message == message.Text:
			case message.Cut && slices.ContainsFunc(whole[finding.Name()], func(other violation.Violation) bool { return isPartOf(finding.Violation, other) }):
			case !isRepeat:
				indexes[finding.Key()] = len(findings)
				findings = append(findings, finding)
			case findings[index].IsOnlyLogged() && !finding.IsOnlyLogged():
				findings[index] = finding
			}
		}
	}
	return findings
}

// Findings returns the message's violations.
func (m Message) Findings() []Finding {
	findings := make([]Finding, len(m.Violations))
	for i, one := range m.Violations {
		findings[i] = Finding{Violation: one, Line: m.Line, EndLine: m.EndLine, Cut: m.Cut, Level: m.Level, Explanation: rules.Explain(one)}
	}
	return findings
}

// Covers reports whether this message has every violation of a cut one, and so may be the whole of it.
func (m Message) Covers(cut Message) bool {
	return !slices.ContainsFunc(cut.Violations, func(part violation.Violation) bool {
		return !slices.ContainsFunc(m.Violations, func(whole violation.Violation) bool { return isPartOf(part, whole) })
	})
}

func isPartOf(part, whole violation.Violation) bool {
	// A kubelet's message ends with its one container, whose name may be cut.
	if part.Source == violation.Kubelet {
		return part.Name() == whole.Name() && strings.HasPrefix(strings.Join(whole.Containers, ""), strings.Join(part.Containers, ""))
	}
	return part.Name() == whole.Name() && !slices.ContainsFunc(part.Containers, func(name string) bool { return !slices.Contains(whole.Containers, name) })
}

// Key is the same for repeats of a violation.
func (f Finding) Key() string {
	return identity(f.Violation)
}

func identity(one violation.Violation) string {
	key := one.Name() + " " + strings.Join(one.Containers, ",")
	if one.Rule == violation.Unknown {
		key += " " + strings.Map(withoutDigits, one.Message)
	}
	return key
}

// withoutDigits leaves out what differs between repeats: times, process ids and the like.
func withoutDigits(char rune) rune {
	if unicode.IsDigit(char) {
		return -1
	}
	return char
}

func (m Message) identity() string {
	parts := []string{m.Level, m.Version, strconv.FormatBool(m.Cut)}
	for _, one := range m.Violations {
		parts = append(parts, identity(one), strconv.FormatBool(one.IsOnlyLogged()))
		// Each needs its own reproduction, and its own fix.
		if one.Source == violation.Runtime {
			attempt := runtime.AttemptOf(one)
			attempt.Path = strings.Map(withoutDigits, attempt.Path)
			parts = append(parts, attempt.Key())
		}
	}
	return strings.Join(parts, "\n")
}
