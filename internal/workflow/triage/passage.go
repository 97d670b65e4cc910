package triage

import (
	"regexp"
	"slices"
	"sort"
	"strings"
)

// gap is what stood before a character.
type gap uint8

const (
	spaced gap = 1 << iota
	// broken is the end of a line of the text, and wrapped one at the very edge of a screen.
	broken
	wrapped
	indented
	paragraph
	fenced
	// newline is the end of a line that was written as an escape.
	newline
	// escaped marks a quote that was written as an escape, and so is inside a string. It is no gap.
	escaped
)

func (g gap) has(kinds gap) bool {
	return g&kinds != 0
}

func (g gap) isGap() bool {
	return g&^escaped != 0
}

// passage is lines with their spacing taken out.
type passage struct {
	text string
	// gaps has one more entry than text, for its end.
	gaps  []gap
	lines []line
	// starts has the offset of each line.
	starts []int
}

// narrowest is the width below which lines of the same length are taken for chance.
const narrowest = 20

func newPassage(lines []line) *passage {
	p := &passage{lines: lines, starts: make([]int, len(lines))}
	var text []byte
	var pending gap
	for i, one := range lines {
		p.starts[i] = len(text)
		pending = pending | one.before
		if one.before.has(broken) && !one.before.has(paragraph) && endsAtEdge(lines, i-1) {
			pending |= wrapped
		}
		for _, char := range []byte(one.text) {
			if char <= ' ' {
				pending |= spaced
			} else {
				text = append(text, char)
				p.gaps = append(p.gaps, pending)
				pending = 0
			}
		}
	}
	p.text = string(text)
	p.gaps = append(p.gaps, broken|paragraph|fenced)
	p.unescape()
	return p
}

// endsAtEdge reports whether a line is just as wide as one beside it, and the one below is no wider.
func endsAtEdge(lines []line, index int) bool {
	if index < 0 {
		return false
	}
	width := lines[index].width
	below := lines[index+1].width
	return width >= narrowest && (below == width || below < width && index > 0 && lines[index-1].width == width)
}

func (p *passage) startOf(index int) int {
	if index >= len(p.starts) {
		return len(p.text)
	}
	return p.starts[index]
}

func (p *passage) indexAt(offset int) int {
	return max(sort.SearchInts(p.starts, offset+1)-1, 0)
}

// behind and ahead return the text on either side of an offset, up to a length.
func (p *passage) behind(at, length int) string {
	return p.text[max(at-length, 0):at]
}

func (p *passage) ahead(at, length int) string {
	return p.text[at:min(at+length, len(p.text))]
}

// next returns the first offset after one that has such a gap before it, or else the furthest that a message can reach.
func (p *passage) next(at int, kinds gap) int {
	return p.nextWithin(at, kinds, reach)
}

// nextWithin looks no further than it has to, since a whole log may be on one line.
func (p *passage) nextWithin(at int, kinds gap, length int) int {
	limit := min(at+length, len(p.text))
	for at++; at < limit && !p.gaps[at].has(kinds); {
		at++
	}
	return min(at, limit)
}

// previous returns the last offset, up to this one and no more than a length before it, that has such a gap before it.
func (p *passage) previous(at int, kinds gap, length int) int {
	for limit := max(at-length, 0); at > limit && !p.gaps[at].has(kinds); {
		at--
	}
	return at
}

func (p *passage) spans(from, to int, kinds gap) bool {
	return from < to && slices.ContainsFunc(p.gaps[from+1:to], func(g gap) bool { return g.has(kinds) })
}

// isCutAt reports whether the text says here that something was left out.
func (p *passage) isCutAt(at int) bool {
	return hasAnyPrefix(p.text[at:], "...", "[...]", "(...)", "[truncated", "(truncated", "<truncated", "<snip", "[snip")
}

// isInString reports whether the quote nearest before an offset was escaped.
func (p *passage) isInString(at int) bool {
	before := p.behind(at, lookBack/4)
	quote := strings.LastIndexByte(before, '"')
	return quote >= 0 && p.gaps[at-len(before)+quote].has(escaped)
}

func (p *passage) endsString(at int) bool {
	return at < len(p.text) && p.text[at] == '"' && !p.gaps[at].has(escaped)
}

// These open a line that is no part of the message above it.
var newRecordPattern = regexp.MustCompile(`^(?:\$|\[[\w.-]+@|\[Pipeline\]|make(?:\[\d+\])?:|\{"\w+":|[IWEF]\d{4}|\d{4}[-/]\d\d|(?:time|level|ts|type)=|Warning|Normal|Error|error:|\d+[smhd](?:\d+[smh])?(?:Warning|Normal)|` +
	`-?(?:reason|status|type|message|kind|count|metadata|source|involvedObject|observedGeneration|(?:last|first)\w*Time\w*):|[\w./-]+(?:created|configured|unchanged)\b)`)

func (p *passage) opensRecord(at int) bool {
	// Kyverno's texts have "validation error:" in them, and Gatekeeper's have JSON after a colon.
	goesOn := strings.HasSuffix(p.text[:at], "validation") || strings.HasSuffix(p.text[:at], ":") && strings.HasPrefix(p.text[at:], "{")
	return !goesOn && newRecordPattern.MatchString(p.ahead(at, p.nextWithin(at, broken, 120)-at))
}

// endOfText returns where free text ends: with the string that holds it, or else with its last line.
// Folded YAML writes a line end as a blank line, so an indented paragraph goes on.
func (p *passage) endOfText(from int, isInString bool) int {
	for at := from; at < min(from+reach, len(p.text)); at++ {
		before := p.gaps[at]
		switch {
		case isInString && p.endsString(at), before.has(fenced), hasAnyPrefix(p.text[at:], "ValidatingAdmissionPolicy'", `admissionwebhook"`):
			return at
		case !before.has(broken) || at == from && !before.has(paragraph):
		case before.has(paragraph) && !before.has(indented), (!isInString || !before.has(wrapped)) && p.opensRecord(at):
			return at
		}
	}
	return min(from+reach, len(p.text))
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}
