package triage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	clock = `\d\d:\d\d:\d\d(?:[.,]\d+)?`
	stamp = `\d{4}[-/]\d\d[-/]\d\d[T ]` + clock + `(?:Z|[+-]\d\d:?\d\d| UTC)?`
)

// A margin is the prefix that a tool puts before every line of another program's output.
var (
	timeMarginPattern = regexp.MustCompile(`^(?:` +
		`(?:\w{3} )?\w{3} [ \d]\d ` + clock + ` [\w.-]+ [\w.@()/-]+(?:\[\d+\])?:|` + stamp + ` [\w.-]+ (?:[\w.@()/-]+\[\d+\]|kernel):|` + // the journal and syslog
		`(?:[^\t]+\t[^\t]+\t)?` + stamp + `(?: std(?:out|err) [FP]| \d\d[OE]\+?)?|` + // CI logs, and those of a container runtime
		`\[(?:` + stamp + `|` + clock + `|\w{3} \w{3} [ \d]\d ` + clock + ` \d{4}| *\d+\.\d+)\]:?|` + clock + // Jenkins and dmesg
		`)(?: |$)`)
	toolMarginPattern = regexp.MustCompile(`^(?:##\[\w+\]|::(?:error|warning)::|(?:\[pod/[\w./-]+\]|#\d+ \d+\.\d+|remote:|==> [\w.-]+:|[\w.-]+ +\||#|//)(?: |$))`)
	// The margin of an unknown tool ends in punctuation, and is recognised because the line above has it too.
	repeatedMarginPattern = regexp.MustCompile(`^[^\s"'={/](?:[^"'={/]|\w/){1,78}[\]:|>)](?: |$)`)
	// Tools that follow the logs of several pods print the pod, the container and perhaps the namespace, with no punctuation.
	podMarginPattern = regexp.MustCompile(`^(?:[a-z0-9-]+ )??[a-z0-9]+(?:-[a-z0-9]+)+ [a-z0-9-]+(?: |$)`)
)

// margins strips what is not the text from the start of each line.
type margins struct {
	above       string
	aboveIndent int
	// length is the length of the repeated margin in the line above. A longer match would include words of the text.
	length int
	// timed is the start of the last line whose margin had a time, and timedLength is the length of that margin.
	timed       string
	timedLength int
}

// strip returns a line without its margins, and how far the rest is indented.
func (m *margins) strip(text string) (_ string, indent int) {
	text, indent = m.stripKnown(text)
	above := m.above
	length := m.length
	isAligned := indent == m.aboveIndent
	m.above = text
	m.aboveIndent = indent
	m.length = 0
	shared := sharedPrefix(above, text)
	if shared < len("a: ") {
		return text, indent
	}
	// The space after a margin is gone from a line that has nothing else.
	if shared == len(above) && shared < len(text) && text[shared] == ' ' {
		shared++
	}
	if length > 0 {
		shared = min(shared, length)
	}
	margin := cmp.Or(podMarginPattern.FindString(text[:shared]), repeatedMarginPattern.FindString(text[:shared]))
	isOneWord := !strings.ContainsAny(strings.TrimRight(margin, ": "), " :")
	if !isToolMargin(margin) || isOneWord && !strings.HasPrefix(above, strings.TrimSpace(margin)) || !strings.HasSuffix(margin, " ") && margin != text {
		return text, indent
	}
	// A key of YAML may have its parent's name, as a Kyverno rule may have its policy's.
	// Unlike a margin, it is indented differently from its namesake, or that stands alone on its line.
	if key := strings.TrimSpace(margin); isOneWord && strings.HasSuffix(key, ":") && length == 0 && (!isAligned || key == strings.TrimSpace(above)) {
		return text, indent
	}
	m.length = len(strings.TrimSuffix(margin, " ")) + 1
	return m.stripKnown(text[len(margin):])
}

func (m *margins) stripKnown(text string) (_ string, indent int) {
	for {
		trimmed := strings.TrimLeft(text, " \t")
		length := m.marginOf(trimmed)
		if length == 0 {
			return trimmed, len(text) - len(trimmed)
		}
		text = trimmed[length:]
	}
}

func (m *margins) marginOf(text string) int {
	first, size := utf8.DecodeRuneInString(text)
	switch {
	case text == "":
		return 0
	case first == '>' || isBorder(first):
		return len(text) - len(strings.TrimPrefix(text[size:], " "))
	case m.timed != "" && sharedPrefix(m.timed, text) == len(m.timed):
		return m.timedLength
	}
	// Each pattern is tried only where it has a chance, since it is slow.
	head := text[:min(len(text), 100)]
	if colon := strings.IndexByte(head, ':'); first == '[' || colon > 0 && (isDigit(head[colon-1]) || strings.Contains(head, "\t")) {
		if margin := timeMarginPattern.FindStringIndex(text); margin != nil {
			// Remember the margin with the next character, which shows where it ends, so that like lines skip the pattern.
			if margin[1] < len(text) && !isLetterOrDigit(text[margin[1]]) {
				m.timed = text[:margin[1]+1]
				m.timedLength = margin[1]
			}
			return margin[1]
		}
	}
	if strings.ContainsRune("#:[=/r", rune(text[0])) || strings.Contains(head, " |") {
		return len(toolMarginPattern.FindString(text))
	}
	return 0
}

// sharedPrefix returns how many bytes two lines have alike at their start, where any digit is like any other.
func sharedPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && (a[length] == b[length] || isDigit(a[length]) && isDigit(b[length])) {
		length++
	}
	return length
}

// isToolMargin tells a tool's margin from the first words of a message that is repeated.
func isToolMargin(margin string) bool {
	isMessage := func(word string) bool { return strings.Contains(margin, word) }
	return strings.ContainsAny(margin, "0123456789[.-_") && !slices.ContainsFunc([]string{"audit(", "Warning", "warnings.go", "kernel flag"}, isMessage)
}
