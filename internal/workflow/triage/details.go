package triage

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
)

func valuesOf(one violation.Violation) []string {
	switch one.Source {
	case violation.PSA:
		return psa.Values(one)
	case violation.SCC, violation.PSP:
		return fielderror.Values(one)
	case violation.Kubelet:
		return kubelet.Values(one)
	default:
		return nil
	}
}

// HasValues reports whether a violation is about every capability, port, uid or other value that a reported one is about.
func HasValues(one, reported violation.Violation) bool {
	values := valuesOf(one)
	return all(valuesOf(reported), func(wanted string) bool {
		start, isCut := strings.CutSuffix(wanted, "...")
		return slices.ContainsFunc(values, func(value string) bool { return value == wanted || isCut && strings.HasPrefix(value, start) })
	})
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// Register numbers violations, so that repeats get the same number. The zero value is ready to use.
type Register struct {
	byKey map[string][]registered
	count int
}

// registered has a policy's sayings apart from the key, since one of two repeats may have taken in the text that follows it.
type registered struct {
	number  int
	sayings []Saying
}

// Add returns a violation's number. Numbers start at 0.
func (r *Register) Add(one violation.Violation) (number int, isNew bool) {
	key := one.Name() + " " + strings.Join(one.Containers, ",") + " " + strings.Join(sorted.Set(valuesOf(one)), ",")
	if one.Rule == violation.Unknown {
		key += " " + strings.Map(withoutDigits, quotedPodPattern.ReplaceAllStringFunc(one.Message, func(pod string) string { return ownerOf(strings.TrimSuffix(pod, `"`)) }))
	}
	sayings := Sayings(one)
	for _, earlier := range r.byKey[key] {
		if hasSayings(earlier.sayings, sayings) && hasSayings(sayings, earlier.sayings) {
			return earlier.number, false
		}
	}
	if r.byKey == nil {
		r.byKey = map[string][]registered{}
	}
	r.byKey[key] = append(r.byKey[key], registered{number: r.count, sayings: sayings})
	r.count++
	return r.count - 1, true
}

// Len returns the number of different violations.
func (r *Register) Len() int {
	return r.count
}

// withoutDigits leaves out what differs between repeats: times, process ids and the like.
func withoutDigits(char rune) rune {
	if unicode.IsDigit(char) {
		return -1
	}
	return char
}

// Generated matches a character of the random suffixes that controllers add to names.
const Generated = `[bcdfghjklmnpqrstvwxz2456789]`

var (
	quotedPodPattern = regexp.MustCompile(`^pods "[^"]*"`)
	suffixPattern    = regexp.MustCompile(`(?:-` + Generated + `{8,10}|-\d{8,})?-(?:` + Generated + `{5}|\d+)?$`)
)

// ownerOf returns the part of a pod's name that its replicas share.
func ownerOf(pod string) string {
	return suffixPattern.ReplaceAllString(pod, "")
}
