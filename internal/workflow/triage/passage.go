package triage

import (
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
)

// gap says what white space or break stood before a character.
type gap uint8

const (
	spaced gap = 1 << iota
	// broken is a line break. wrapped is a line break at the edge of a screen, which may be inside a word.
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

// passage is a run of lines with all spacing and escapes removed. gaps records what stood before each byte.
type passage struct {
	text string
	// gaps has one more entry than text, for its end.
	gaps  []gap
	lines []line
	// starts has the offset of each line.
	starts []int
}

// minWrapWidth is the least width of a screen. Shorter lines of equal length are taken for chance.
const minWrapWidth = 20

func newPassage(lines []line) *passage {
	p := &passage{lines: lines, starts: make([]int, len(lines))}
	var text []byte
	var pending gap
	for i, one := range lines {
		p.starts[i] = len(text)
		pending |= one.before
		if one.before.has(broken) && !one.before.has(paragraph) && isWrapped(lines, i-1) {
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

// isWrapped reports whether a line ends at the edge of a screen: a neighbour is exactly as wide, and the line below is no wider.
func isWrapped(lines []line, index int) bool {
	if index < 0 {
		return false
	}
	width := lines[index].width
	below := lines[index+1].width
	return width >= minWrapWidth && (below == width || below < width && index > 0 && lines[index-1].width == width)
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

// next returns the first offset after at that has one of these gaps before it. It looks no further than the longest message.
func (p *passage) next(at int, kinds gap) int {
	return p.nextWithin(at, kinds, longestMessage)
}

// nextWithin is next with a limit of its own, since a whole log may be on one line.
func (p *passage) nextWithin(at int, kinds gap, length int) int {
	limit := min(at+length, len(p.text))
	for at++; at < limit && !p.gaps[at].has(kinds); {
		at++
	}
	return min(at, limit)
}

// previous returns the last offset up to at that has one of these gaps before it. It looks back no further than length.
func (p *passage) previous(at int, kinds gap, length int) int {
	for limit := max(at-length, 0); at > limit && !p.gaps[at].has(kinds); {
		at--
	}
	return at
}

// spans reports whether one of these gaps lies between two offsets.
func (p *passage) spans(from, to int, kinds gap) bool {
	return from < to && slices.ContainsFunc(p.gaps[from+1:to], func(g gap) bool { return g.has(kinds) })
}

// isCutAt reports whether a mark of omission, such as "..." or "[truncated]", starts at an offset.
func (p *passage) isCutAt(at int) bool {
	return hasAnyPrefix(p.text[at:], "...", "[...]", "(...)", "[truncated", "(truncated", "<truncated", "<snip", "[snip")
}

// isInString reports whether an offset is inside a quoted string, which it is if the nearest quote before it was escaped.
func (p *passage) isInString(at int) bool {
	before := p.behind(at, lookBack/4)
	quote := strings.LastIndexByte(before, '"')
	return quote >= 0 && p.gaps[at-len(before)+quote].has(escaped)
}

func (p *passage) endsString(at int) bool {
	return at < len(p.text) && p.text[at] == '"' && !p.gaps[at].has(escaped)
}

// newRecordPattern matches the start of a line that does not continue the message above it.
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
	for at := from; at < min(from+longestMessage, len(p.text)); at++ {
		before := p.gaps[at]
		switch {
		case isInString && p.endsString(at), before.has(fenced):
			return at
		case hasAnyPrefix(p.text[at:], vap.Kind+"'", `admissionwebhook"`):
			return p.startOfNext(from, at)
		case !before.has(broken) || at == from && !before.has(paragraph):
		case before.has(paragraph) && !before.has(indented), (!isInString || !before.has(wrapped)) && p.opensRecord(at):
			return at
		}
	}
	return min(from+longestMessage, len(p.text))
}

// startOfNext returns where a policy's message starts that follows free text. Its line's first words, such as a time, are not the text's.
func (p *passage) startOfNext(from, at int) int {
	if start := p.previous(at, broken, at-from); start > from {
		return start
	}
	return at
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}
