package triage

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Nearest returns the selector of the case that expects the most of these violations and the fewest others, or "" if none expects any.
// With anyRule, one that expects another violation from the same kind of source will do.
func Nearest(cases []scenario.Case, found []violation.Violation, anyRule bool) (selector string) {
	var best []int
	for _, c := range cases {
		if score := likeness(c, found); (score[0] > 0 || anyRule && score[1] > 0) && slices.Compare(score, best) > 0 {
			selector = c.Selector
			best = score
		}
	}
	return selector
}

// likeness scores how like the violations a case's expectations are. Scores are compared in order, so the first count matters most.
func likeness(c scenario.Case, found []violation.Violation) []int {
	var expected []violation.Violation
	for _, step := range c.Steps {
		if step.Expect != nil {
			expected = append(expected, step.Expect.Violations...)
		}
	}
	count := func(among, others []violation.Violation, isLike func(a, b violation.Violation) bool) (count int) {
		for _, one := range among {
			if slices.ContainsFunc(others, func(other violation.Violation) bool { return isLike(one, other) }) {
				count++
			}
		}
		return count
	}
	sameRule := func(a, b violation.Violation) bool { return a.Name() == b.Name() }
	sameLayer := func(a, b violation.Violation) bool { return a.Source == b.Source || isPolicy(a) && isPolicy(b) }
	sameContainers := func(a, b violation.Violation) bool {
		return sameRule(a, b) && len(a.Containers) > 0 && slices.Equal(a.Containers, b.Containers)
	}
	asReported := 0
	if c.Name == "as-reported" {
		asReported = 1
	}
	return []int{count(found, expected, sameRule), count(found, expected, sameLayer), count(found, expected, sameContainers), asReported, count(expected, found, sameRule) - len(expected)}
}

func isPolicy(one violation.Violation) bool {
	return one.Source == violation.Gatekeeper || one.Source == violation.Kyverno || one.Source == violation.VAP
}

// Match gives each finding the case that is nearest to its message, among those that expect its rule.
func Match(cases []scenario.Case, findings []Finding) {
	together := map[int][]violation.Violation{}
	for _, finding := range findings {
		together[finding.Line] = append(together[finding.Line], finding.Violation)
	}
	expecting := map[string][]scenario.Case{}
	for i, finding := range findings {
		if _, isKnown := expecting[finding.Name()]; !isKnown {
			expecting[finding.Name()] = slices.DeleteFunc(slices.Clone(cases), func(c scenario.Case) bool {
				return likeness(c, []violation.Violation{finding.Violation})[0] == 0
			})
		}
		findings[i].Scenario = Nearest(expecting[finding.Name()], together[finding.Line], false)
	}
}
