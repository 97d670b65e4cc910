package triage

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psp"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

var (
	faultPattern = regexp.MustCompile(`:(?:Invalidvalue|Forbidden|Requiredvalue)`)
	// Only a space separates a path from the error before it, and a passage has no spaces, so a path is recognised by how it starts.
	fieldPathPattern = regexp.MustCompile(`(?:provider["']([a-z0-9.-]+)["']|(` + squash(scc.NoAccessToRestricted) + `)|(?:provider([a-z0-9.-]+):)?(` +
		`(?:\.?spec\.|pod\.|metadata\.|\.?(?:initC|ephemeralC|c)ontainers\[|capabilities\.|fsGroup|supplementalGroups|securityContext\.|seLinuxOptions\.)` +
		`[\w./\[\]-]*))$`)
	providerPattern = regexp.MustCompile(`^provider(?:["'][a-z0-9.-]+["']:Forbidden:notusable|[a-z0-9.-]+:\.[\w./\[\]-]+:(?:Invalidvalue|Forbidden))`)
)

// longestError is the length of the longest error that OpenShift or PodSecurityPolicy prints, with room to spare.
const longestError = 400

// fieldReader reads the lists of refused fields that SCCs and PodSecurityPolicy give.
type fieldReader struct {
	*passage
	details vocabulary
}

// levelPattern matches an SELinux level that has been given the space which follows other colons.
var levelPattern = regexp.MustCompile(`\b(s\d+): c`)

func (p *passage) fieldForms() []form {
	r := fieldReader{passage: p, details: newVocabulary(fielderror.Phrases()...)}
	return []form{
		r.form(scc.Opening, 3),
		r.form(psp.Plugin+psp.NotAdmitted, 4),
		r.form(psp.Plugin+psp.NotValidated, 4),
		r.form(psp.NoneFits, 4),
		{anchors: []string{"provider"}, read: r.readWithoutOpening},
		{anchors: []string{squash(psp.NoPolicy)}, read: func(at int) (sighting, bool) {
			s := sighting{start: at, end: at + len(squash(psp.NoPolicy)), isRefusal: true, Message: Message{Text: psp.NoPolicy}}
			return s.parsedAsRefusal("is forbidden: " + psp.NoPolicy)
		}},
	}
}

// form finds a list by the last words of its opening, since a paste may have lost the first.
func (r fieldReader) form(opening string, lastWords int) form {
	words := strings.Fields(opening)
	anchor := strings.Join(words[len(words)-lastWords:], "")
	return form{anchors: []string{anchor}, read: func(at int) (sighting, bool) {
		from := at + len(anchor)
		s := sighting{start: at, isRefusal: true}
		isWhole := strings.HasSuffix(r.text[:from], squash(opening))
		if isWhole {
			s.start = from - len(squash(opening))
		}
		list := r.readList(from)
		if len(list.errors) == 0 && !list.isEmpty && (!isWhole || !list.isOpen && !r.isCutAt(from) && !strings.HasSuffix(r.behind(s.start, 10), "forbidden:")) {
			return s, false
		}
		return list.sighting(s, opening)
	}}
}

// readWithoutOpening reads the rest of a list from a provider on. Only OpenShift names those.
func (r fieldReader) readWithoutOpening(at int) (sighting, bool) {
	if !hasAnyPrefix(strings.TrimLeft(r.ahead(at+len("provider"), 80), `"'abcdefghijklmnopqrstuvwxyz0123456789.-`), ":.", ":Forbidden") ||
		!providerPattern.MatchString(r.ahead(at, longestError)) {
		return sighting{}, false
	}
	list := r.readList(at)
	list.isCut = true
	return list.sighting(sighting{start: at}, scc.Opening)
}

// fieldList is a list of refused fields. Each error is as it was printed, with the separator after it.
type fieldList struct {
	errors                 []string
	end                    int
	isOpen, isEmpty, isCut bool
}

func (r fieldReader) readList(from int) fieldList {
	list := fieldList{end: from}
	isInString := r.isInString(from)
	list.isOpen = strings.HasPrefix(r.text[from:], "[") && !r.isCutAt(from)
	if list.isOpen {
		list.end++
	}
	list.isEmpty = strings.HasPrefix(r.text[from:], "[]")
	if list.isEmpty {
		list.end++
		return list
	}
	list.isCut = r.isCutAt(list.end)
	_, path, fault := r.nextError(list.end)
	for path != "" {
		start, nextPath, nextFault := r.nextError(fault + 1)
		if nextPath == "" {
			start = r.endOfError(fault, isInString)
		}
		r.addError(&list, path, fault, start, nextPath == "")
		path = nextPath
		fault = nextFault
	}
	if strings.HasPrefix(r.text[list.end:], "]") {
		list.end++
	} else {
		list.isCut = list.isCut || list.isOpen || r.isCutAt(list.end) || len(list.errors) == 0
	}
	return list
}

// addError adds the error whose text after the path lies between two offsets.
func (r fieldReader) addError(list *fieldList, path string, from, limit int, isLast bool) {
	end, isCut := r.endOfWording(from, limit)
	detail := strings.ReplaceAll(levelPattern.ReplaceAllString(r.restore(from, end, r.details), "$1:c"), "\n", " ")
	if !isLast && r.text[limit-1] == ',' && !strings.HasSuffix(detail, ",") {
		detail += ","
	}
	list.errors = append(list.errors, path+detail)
	list.end = limit
	if isLast && !strings.HasPrefix(r.text[limit:], "]") {
		list.end = end
		isCut = isCut || endsEarly(r.text[from:end])
	}
	list.isCut = list.isCut || isCut || strings.Contains(r.text[from:limit], "...")
}

// endOfWording returns where an error ends. It goes on to another line only in known words, since the line after a cut can hold anything.
func (r fieldReader) endOfWording(from, limit int) (end int, isCut bool) {
	end = min(r.next(from, broken|newline), limit)
	for at := end; at < limit; {
		at = min(r.next(at, broken|newline), limit)
		if fielderror.StartsKnown(r.text[from:at]) {
			end = at
		}
	}
	return end, end < limit && !fielderror.IsKnown(r.text[from:end])
}

// endsEarly reports whether an error stops inside its value, or inside a known sentence.
func endsEarly(text string) bool {
	return !fielderror.IsKnown(text) && (fielderror.StartsKnown(text) || fielderror.StartsKnown(text+":"))
}

// nextError returns the start of the next error of this list, its path, and the offset after that. The path is empty if there is none.
func (r fieldReader) nextError(from int) (start int, path string, fault int) {
	found := faultPattern.FindStringIndex(r.ahead(from, longestError))
	if found == nil {
		return 0, "", 0
	}
	fault = from + found[0]
	start = max(r.previous(fault-1, spaced|broken|newline, longestMessage), from)
	path = r.text[start:fault]
	if match := fieldPathPattern.FindStringSubmatch(r.text[from:fault]); match != nil {
		start = fault - len(match[0])
		path = match[4]
		switch {
		case match[1] != "":
			path = fmt.Sprintf("provider %q", match[1])
		case match[2] != "":
			path = scc.NoAccessToRestricted
		case match[3] != "":
			path = "provider " + match[3] + ": " + path
		// A path may start with a dot, but not with the last of an ellipsis.
		case strings.HasSuffix(r.text[:start+1], "...") && !strings.HasSuffix(r.text[:start], "..."):
			start++
			path = path[1:]
		}
	}
	between := r.text[from:start]
	if closingBracket(between) >= 0 || strings.Contains(between, "forbidden:") || r.spans(from, start+1, fenced) {
		return 0, "", 0
	}
	return start, path, fault
}

func (r fieldReader) endOfError(from int, isInString bool) int {
	text := r.ahead(from, longestError)
	text, _, _ = strings.Cut(text, "forbidden:")
	if closing := closingBracket(text); closing >= 0 && !r.spans(from, from+closing, fenced) {
		return from + closing
	}
	text, _, _ = strings.Cut(text, "...")
	return min(from+len(text), r.endOfText(from, isInString))
}

// closingBracket returns the offset of the first "]" that has no "[" before it in the text, or -1.
func closingBracket(text string) int {
	depth := 0
	for at, char := range text {
		switch {
		case char == '[':
			depth++
		case char == ']' && depth == 0:
			return at
		case char == ']':
			depth--
		}
	}
	return -1
}

func (l fieldList) sighting(s sighting, opening string) (sighting, bool) {
	list := strings.Join(l.errors, " ")
	completed := "is forbidden: " + opening + "[" + list + "]"
	switch {
	case l.isOpen && !l.isCut:
		list = "[" + list + "]"
	case l.isOpen:
		list = "[" + list
	}
	s.Text = opening + list
	s.end = l.end
	s.Cut = l.isCut
	found := rules.FromRefusal(completed, release.Version{})
	// Only a whole list shows that no policy could be used.
	if l.isCut && len(found) == 1 && found[0].Rule == fielderror.NoneUsable {
		found[0].Rule = violation.Unknown
	}
	return s.parsed(found, completed)
}
