package triage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
)

// clientErrorPattern matches errors of tools on the user's own machine, which are not violations.
var clientErrorPattern = regexp.MustCompile(`(?i)error loading config file|kubernetes cluster unreachable|docker daemon socket|/\.kube/|/etc/rancher/\w+/(?:rke2|k3s)\.yaml`)

// freshLinePattern matches how a program's line usually starts, and the rest of a wrapped line does not.
var freshLinePattern = regexp.MustCompile(`^(?:[{\[$#]|\d{4}|error|fatal|panic|[A-Z])`)

func (p *passage) runtimeForms() []form {
	var forms []form
	// The first letter is a capital in the C library, and not in Go.
	for _, rule := range runtime.Rules() {
		text := rule.Wording
		if text == "" {
			continue
		}
		capital := strings.ToUpper(text[:1]) + text[1:]
		errno := newVocabulary(text, ": "+text, capital, ": "+capital)
		anchor := squash(text)[1:]
		forms = append(forms, form{anchors: []string{anchor}, read: func(at int) (sighting, bool) { return p.readErrno(max(at-1, 0), at+len(anchor), errno) }})
	}
	for _, words := range slices.Concat(runtime.NoTemporaryFolder(), runtime.DeniedPath()) {
		anchor := squash(words)
		known := newVocabulary(words)
		forms = append(forms, form{anchors: []string{anchor}, read: func(at int) (sighting, bool) { return p.readErrno(at, at+len(anchor), known) }})
	}
	return forms
}

// readErrno reads the line that has the words of an error number, or else the lines that were one before it was wrapped.
func (p *passage) readErrno(from, to int, errno vocabulary) (sighting, bool) {
	const mostWraps, longestLine = 4, 1000
	s := sighting{start: p.previous(from, broken|newline, longestLine), end: p.nextWithin(to-1, broken|newline, longestLine+1), isEndGuessed: true}
	if s.end-s.start > longestLine {
		s.start, s.end = p.recordAround(from, to, s.start, s.end)
	}
	// Prose that was wrapped after these words would look like an error that ends in them.
	if s.end == to && p.gaps[to].has(broken) && !p.gaps[to].has(paragraph) && hasAnyPrefix(p.restore(to, min(to+6, len(p.text)), nil), "to ", "when ", "error", "and ") &&
		!strings.HasPrefix(p.text[to:], "error:") {
		return s, false
	}
	// .NET names the path in one exception, and the error number in an inner one on the next line.
	if s.start > 0 && strings.HasPrefix(p.text[s.start:], "--->") && strings.HasSuffix(p.text[:s.start], "'isdenied.") {
		return s, false
	}
	for range mostWraps {
		s.Text = p.restore(s.start, s.end, errno)
		if found := runtime.FromOutput("", s.Text); len(found) > 0 && !clientErrorPattern.MatchString(s.Text) {
			for i := range found {
				found[i].Containers = nil
			}
			return s.parsed(found, s.Text)
		}
		if !p.isRestOfLine(s.start, from) {
			break
		}
		s.start = p.previous(s.start-1, broken|newline, s.start-1-from+longestLine)
	}
	return s, false
}

// recordAround narrows a line that holds many records to the one with the error: to its JSON object,
// and to the text after the previous mention of the same error.
func (p *passage) recordAround(from, to, start, end int) (int, int) {
	for _, border := range []string{`{"`, p.text[from:to]} {
		if before := strings.LastIndex(p.text[start:from], border); before >= 0 && border[0] == '{' {
			start += before
		} else if before >= 0 {
			start += before + len(border)
		}
	}
	if after := strings.Index(p.text[to:end], `"}`); after >= 0 {
		return start, to + after + len(`"}`)
	}
	if strings.Contains(p.text[to:end], p.text[from:to]) {
		return start, to
	}
	return start, end
}

func (p *passage) isRestOfLine(start, errno int) bool {
	before := p.gaps[start]
	if start == 0 || !before.has(broken) || before.has(paragraph|newline) {
		return false
	}
	return before.has(wrapped) || start == errno || p.lines[p.indexAt(start-1)].width >= 2*minWrapWidth && !freshLinePattern.MatchString(p.ahead(start, 5))
}
