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
	// Lines has the message's part of each line, without spaces. If its end is a guess, the later ones may be other text.
	Lines []string
	// owners has the workloads of the message and of its repeats.
	owners []string
}

// Report has each message once, in the order of the text. One that has the violations of an earlier one, about the same values, is a repeat.
type Report struct {
	Messages []Message
	Clues
}

// Findings returns each violation once, as enforced if any message has it enforced.
// It leaves out a violation of a cut message if a whole message has it too.
func (r Report) Findings() []Finding {
	whole := map[string][]violation.Violation{}
	for _, message := range r.Messages {
		for _, one := range message.Violations {
			if !message.Cut {
				whole[one.Name()] = append(whole[one.Name()], one)
			}
		}
	}
	findings := []Finding{}
	var listed Register
	for _, message := range r.Messages {
		if message.saysNothing() && slices.ContainsFunc(r.Messages, func(other Message) bool { return !other.Cut && other.Covers(message) }) {
			continue
		}
		for _, finding := range message.Findings() {
			if message.Cut && finding.Rule != violation.Unknown &&
				slices.ContainsFunc(whole[finding.Name()], func(other violation.Violation) bool { return isPartOf(finding.Violation, other) }) {
				continue
			}
			if index, isNew := listed.Add(finding.Violation); isNew {
				findings = append(findings, finding)
			} else if findings[index].IsOnlyLogged() && !finding.IsOnlyLogged() {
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

// saysNothing reports whether a message is cut before its first reason.
func (m Message) saysNothing() bool {
	return m.Cut && len(m.Violations) == 1 && m.Violations[0].Rule == violation.Unknown && m.Violations[0].Message == m.Text
}

// Covers reports whether this message may be the whole of a cut one: it is about the same workload and level, and has all that the cut one names.
func (m Message) Covers(cut Message) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	switch {
	case m.Violations[0].Source != cut.Violations[0].Source, differ(m.Level, cut.Level), differ(m.Version, cut.Version), differ(m.Namespace, cut.Namespace):
		return false
	case cut.Pod != "" && !slices.Contains(m.owners, ownerOf(cut.Pod)) && (len(m.owners) > 0 || cut.saysNothing()):
		return false
	case cut.saysNothing():
		return !m.Cut || m.saysNothing()
	}
	return all(cut.Violations, func(part violation.Violation) bool {
		return slices.ContainsFunc(m.Violations, func(whole violation.Violation) bool { return isPartOf(part, whole) })
	})
}

func isPartOf(part, whole violation.Violation) bool {
	if part.Name() != whole.Name() {
		return false
	}
	hasContainers := all(part.Containers, func(name string) bool { return slices.Contains(whole.Containers, name) })
	// A kubelet's message ends with its one container, whose name may be cut.
	if part.Source == violation.Kubelet {
		hasContainers = strings.HasPrefix(strings.Join(whole.Containers, ""), strings.Join(part.Containers, ""))
	}
	return hasContainers && HasValues(whole, part) && hasSayings(Sayings(whole), Sayings(part))
}

// identity is the same for repeats of a message.
func (m Message) identity(known *Register) string {
	parts := []string{m.Level, m.Version, strconv.FormatBool(m.Cut)}
	// What the cut has taken may differ between two workloads.
	if m.Cut {
		parts = append(parts, ownerOf(m.Pod))
	}
	for _, one := range m.Violations {
		number, _ := known.Add(one)
		parts = append(parts, strconv.Itoa(number), strconv.FormatBool(one.IsOnlyLogged()))
		// Each needs its own reproduction, and its own fix.
		if one.Source == violation.Runtime {
			attempt := runtime.AttemptOf(one)
			attempt.Path = strings.Map(withoutDigits, attempt.Path)
			parts = append(parts, attempt.Key())
		}
	}
	return strings.Join(parts, "\n")
}

// addOwner notes the workload of a pod that got this message. The limit keeps a long log from filling the memory.
func (m *Message) addOwner(pod string) {
	const mostOwners = 100
	if owner := ownerOf(pod); pod != "" && len(m.owners) < mostOwners && !slices.Contains(m.owners, owner) {
		m.owners = append(m.owners, strings.Clone(owner))
	}
}
