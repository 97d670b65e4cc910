package triage

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Clues are what a text says of its cluster, apart from any violation.
type Clues struct {
	// Releases are those of RKE2, and Profiles the names of its CIS profile, in the order of the text.
	Releases, Profiles []string
	// TimeoutLine is the first line with a connection that timed out, or 0.
	TimeoutLine int
}

var (
	releasePattern    = regexp.MustCompile(`v1\.\d+\.\d+[+-]rke2r\d+`)
	cisProfilePattern = regexp.MustCompile(`(?i)\bcis(?:-1\.\d+)?\b`)
)

func (c *Clues) read(text string, number int) {
	// Most lines have none of the words, and looking for those is far quicker than matching.
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
	if has("rke2r") {
		c.Releases = withNew(c.Releases, releasePattern.FindAllString(strings.ReplaceAll(text, "-rke2r", "+rke2r"), -1))
	}
	if has("cis", "CIS") {
		c.Profiles = withNew(c.Profiles, cisProfilePattern.FindAllString(strings.ToLower(text), -1))
	}
	if c.TimeoutLine == 0 && has("timed out", "onnection timeout", "i/o timeout", "deadline exceeded", "Gateway Time", "ConnectTimeout", "ETIMEDOUT") {
		c.TimeoutLine = number
	}
}

func withNew(known, found []string) []string {
	const most = 16
	for _, one := range found {
		if len(known) < most && !slices.Contains(known, one) {
			known = append(known, one)
		}
	}
	return known
}

// Hint says what is worth a look in a text that has no violation, or returns "".
func (r Report) Hint() string {
	if len(r.Messages) > 0 || r.TimeoutLine == 0 || len(r.Profiles) == 0 {
		return ""
	}
	return "Line " + strconv.Itoa(r.TimeoutLine) + " has a time-out, and the text names a CIS profile, whose default network policies drop connections with no message. " +
		"A network policy is worth a look: kubectl get networkpolicies --all-namespaces. See: gauntlet run cis-network-policy"
}
