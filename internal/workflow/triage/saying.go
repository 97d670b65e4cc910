package triage

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/gatekeeper"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/webhook"
)

// Saying is one reason that a policy gave, in its author's words.
type Saying struct {
	// Text lacks the engine's own words, and what the policy printed of the pod as JSON.
	Text string
	// Field is the path at which Kyverno's pattern failed, without the parts that depend on the workload's kind and containers.
	Field string
	isCut bool
	words string
}

var (
	vapSaidPattern     = regexp.MustCompile(`(?s)` + vap.Kind + ` '[^']+'(?: with binding '[^']*')?(?: denied request)?:(.*)`)
	auditSaidPattern   = regexp.MustCompile(`\bmsg"?[:=] ?"(.*?)"(?:[,}] ?"| \w+=|}|$)`)
	eventSaidPattern   = regexp.MustCompile(`(?s)^policy [\w./-]+(?: fail)?:(.*)`)
	failedAtPattern    = regexp.MustCompile(`(?s)[Rr]ule \S+ failed at path (\S*).*`)
	engineWordsPattern = regexp.MustCompile(`^[\s'"|>-]*(?:[vV]alidation (?:error|failure): *)*`)
	dumpPattern        = regexp.MustCompile(`(securityContext:) \{.*\}|(volume) \{.*?\}( is)`)
	placePattern       = regexp.MustCompile(`^(?:\d*|spec|template|jobTemplate|\w*[cC]ontainers)$`)
	// Kyverno's releases word Pod Security's details in different ways, and agree in the level, the reasons and the values.
	quotedSecurityPattern = regexp.MustCompile(`violates PodSecurity ["']*(\w+)|Forbidden ?[rR]eason: ?([\w !=-]+?)(?: ForbiddenDetail|[,}])|\b(host(?:Network|PID|IPC))\b|` +
		`(?:must not include|values found:) \[?"?([A-Z_]{3,})\b`)
)

// Sayings returns what the policy of a violation said, from a paste or from a cluster. It returns none for a message that is cut
// before that, and for a violation of another source.
func Sayings(one violation.Violation) (sayings []Saying) {
	for _, text := range saidBy(one) {
		if strings.Contains(text, "failed. It violates PodSecurity") {
			for _, match := range quotedSecurityPattern.FindAllStringSubmatch(strings.Join(strings.Fields(text), " "), -1) {
				sayings = append(sayings, newSaying(strings.Join(match[1:], "")))
			}
		} else if saying := newSaying(text); saying.words != "" || saying.Field != "" {
			sayings = append(sayings, saying)
		}
	}
	return sayings
}

func saidBy(one violation.Violation) []string {
	reason := one.Message
	denial := webhook.DenialPattern.FindStringSubmatch(reason)
	if denial != nil {
		reason = denial[2]
	}
	switch {
	case one.Rule == violation.Unknown:
		return nil
	case one.Source == violation.VAP:
		return specimen.Captures(vapSaidPattern, one.Message)
	case one.Source == violation.Gatekeeper:
		return saidByConstraint(one.Rule, reason)
	case one.Source != violation.Kyverno:
		return nil
	case denial != nil || strings.Contains(reason, "was blocked due to"):
		policy, rule, hasRule := strings.Cut(regexp.QuoteMeta(one.Rule), "/")
		pattern := `(?s)Policy ` + policy + ` (?:failed|error): (.*?)(?:; Policy |$)`
		if hasRule {
			pattern = `(?m)^` + policy + `:\n(?:  .*\n)*?  ` + rule + `:(.*(?:\n    .*)*)`
		}
		if compiled, err := regexp.Compile(pattern); err == nil {
			return specimen.Captures(compiled, reason)
		}
		return nil
	default:
		return specimen.OrElse(specimen.Captures(eventSaidPattern, reason), reason)
	}
}

func saidByConstraint(name, reason string) []string {
	for _, finding := range gatekeeper.Findings(reason + " ") {
		if finding.Rule == name {
			return strings.Split(finding.Message, "\n")
		}
	}
	if strings.Contains(reason, "constraint_name") {
		return specimen.Captures(auditSaidPattern, reason)
	}
	return strings.Split(reason, "\n")
}

func newSaying(text string) (s Saying) {
	text = strings.Join(strings.Fields(text), " ")
	text, s.isCut = strings.CutSuffix(strings.TrimRight(text, `'"`), "...")
	if match := failedAtPattern.FindStringSubmatch(text); match != nil {
		s.Field = strings.Join(slices.DeleteFunc(strings.Split(strings.TrimRight(match[1], `'".`), "/"), placePattern.MatchString), "/")
		text = strings.TrimSuffix(text, match[0])
	}
	s.Text = strings.TrimSpace(dumpPattern.ReplaceAllString(engineWordsPattern.ReplaceAllString(text, ""), "$1$2$3"))
	s.words = Letters(withoutNames(s.Text))
	return s
}

const namePart = `[a-z0-9][a-z0-9.-]*`

var (
	sortOfContainerPattern = regexp.MustCompile(`(?i)\b(?:init|ephemeral) ?(container)`)
	// Each alternative keeps its groups, and drops the name between them.
	namesPattern = regexp.MustCompile(`(?i)\b(container|pod|image|repo|volume|namespace|deployment|daemonset|statefulset|job):? (?:<[^<>]*>?|"[^" ]*"|'[^' ]*')|` +
		`\b(container|pod|volume) ` + namePart + `( (?:is|has|must|uses|does|in)\b)|\b(container|pod|(?:container|namespace) is not allowed): ` + namePart + `|` +
		`\b(image:?) \S+[:/]\S+|\[\d+\]|\(x\d+ over \w+\)|\b\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?|\b\d\d:\d\d:[\d.]+`)
)

// withoutNames leaves out what differs between two pods that a policy refuses for one reason, and between two times that it does.
func withoutNames(text string) string {
	return namesPattern.ReplaceAllString(sortOfContainerPattern.ReplaceAllString(text, "$1"), "$1$2$3$4$5")
}

// Letters returns only the letters and digits of a text, in lower case. Wrapping and quoting do not change those.
func Letters(text string) string {
	return strings.Map(func(char rune) rune {
		if unicode.IsLetter(char) || unicode.IsDigit(char) {
			return unicode.ToLower(char)
		}
		return -1
	}, text)
}

func eitherStartsTheOther(a, b string) bool {
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// hasSayings compares two pastes, of which either may be cut or may run on.
func hasSayings(sayings, wanted []Saying) bool {
	return len(sayings) == 0 || all(wanted, func(one Saying) bool {
		return slices.ContainsFunc(sayings, func(other Saying) bool {
			return eitherStartsTheOther(one.words, other.words) && eitherStartsTheOther(one.Field, other.Field)
		})
	})
}

// IsGivenBy reports whether a cluster's saying is this one from a paste. names are those of the cluster's pod, its containers, images
// and paths: where the cluster has one of them, the paste may have anything. The paste may run on, since its end is a guess.
func (s Saying) IsGivenBy(given Saying, names []string) bool {
	if !eitherStartsTheOther(s.Field, given.Field) {
		return false
	}
	if s.isCut && strings.HasPrefix(given.words, s.words) {
		return true
	}
	pattern := "^"
	hasWords := false
	for word := range strings.FieldsSeq(withoutNames(given.Text)) {
		bare := strings.Trim(word, `"'<>()[]{},.:;`)
		if slices.ContainsFunc(names, func(name string) bool { return bare == name || ownerOf(bare) == name }) {
			pattern += ".*"
		} else {
			pattern += Letters(word)
			hasWords = true
		}
		// People often paste only the first sentences.
		if hasWords && strings.HasSuffix(word, ".") && matches(pattern+"$", s.words) {
			return true
		}
	}
	if !hasWords {
		return s.words == given.words
	}
	// A longer number is another number.
	if isDigit(pattern[len(pattern)-1]) {
		pattern += `(?:\D|$)`
	}
	return matches(pattern, s.words)
}

func matches(pattern, text string) bool {
	isMatch, err := regexp.MatchString(pattern, text)
	return isMatch && err == nil
}
