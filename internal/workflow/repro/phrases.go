package repro

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

var (
	literalPattern = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`)
	// An engine fills in the variables, and may print the quotes and line ends in another way.
	holePattern = regexp.MustCompile(`\{\{.*?\}\}|%[#+]?\w|\\.|["'\n]`)
	wordPattern = regexp.MustCompile(`\pL+`)
)

// check is a part of a policy that has a message. test is the expression beside the message.
type check struct {
	phrases []string
	test    string
}

// specsOf returns the specs of the policy that a violation names and, for a constraint, of its template.
func specsOf(one violation.Violation, policies []manifest.Object) (specs []any) {
	for _, policy := range policies {
		kind, _, _ := unstructured.NestedString(policy.Body.Object, "spec", "crd", "spec", "names", "kind")
		isTemplate := kind != "" && slices.ContainsFunc(policies, func(other manifest.Object) bool { return isNamedBy(other, one) && other.Body.GetKind() == kind })
		if isTemplate || isNamedBy(policy, one) {
			specs = append(specs, policy.Body.Object["spec"])
		}
	}
	return specs
}

// checksIn finds the messages in a part of a policy. A message that code puts together is in the code's literals.
// Of Kyverno's rules it reads only the one with the given name.
func checksIn(part any, rule string) (checks []check) {
	switch part := part.(type) {
	case []any:
		for _, item := range part {
			checks = append(checks, checksIn(item, rule)...)
		}
	case map[string]any:
		if name, _ := part["name"].(string); part["validate"] != nil && !strings.HasSuffix(rule, name) {
			return nil
		}
		checks = []check{checkOf(part)}
		for _, key := range slices.Sorted(maps.Keys(part)) {
			checks = append(checks, checksIn(part[key], rule)...)
		}
	}
	return checks
}

func checkOf(part map[string]any) (c check) {
	message, _ := part["message"].(string)
	texts := []string{message}
	for _, key := range []string{"messageExpression", "rego"} {
		code, _ := part[key].(string)
		texts = append(texts, literalPattern.FindAllString(code, -1)...)
	}
	// Fewer words are often a label for a name, such as "init container".
	const fewestWords = 3
	for _, phrase := range holePattern.Split(strings.Join(texts, "\n"), -1) {
		if len(wordPattern.FindAllString(phrase, fewestWords)) == fewestWords {
			c.phrases = append(c.phrases, strings.Trim(phrase, " <>"))
		}
	}
	c.test, _ = part["expression"].(string)
	return c
}

// checksBehind returns the checks of the user's policy, each with only those of its phrases that a reported message has.
func checksBehind(reported violation.Violation, policies []manifest.Object) (checks []check) {
	var said strings.Builder
	for _, saying := range triage.Sayings(reported) {
		said.WriteString(triage.Letters(saying.Text) + " ")
	}
	for _, one := range checksIn(specsOf(reported, policies), reported.Rule) {
		one.phrases = slices.DeleteFunc(one.phrases, func(phrase string) bool { return !strings.Contains(said.String(), triage.Letters(phrase)) })
		if len(one.phrases) > 0 {
			checks = append(checks, one)
		}
	}
	return checks
}

// phrasesIn returns the fixed words of a reported message, as the user's policy has them. So a scenario can expect them, and has no word of the ticket's.
func phrasesIn(reported violation.Violation, policies []manifest.Object) (phrases []string) {
	for _, one := range checksBehind(reported, policies) {
		phrases = sorted.Set(phrases, one.phrases)
	}
	// A policy may have one message inside another, and the report has only the longer.
	all := slices.Clone(phrases)
	return slices.DeleteFunc(phrases, func(phrase string) bool {
		return slices.ContainsFunc(all, func(longer string) bool {
			return len(longer) > len(phrase) && strings.Contains(triage.Letters(longer), triage.Letters(phrase))
		})
	})
}
