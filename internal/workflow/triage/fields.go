package triage

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
)

var (
	faultPattern = regexp.MustCompile(`:(?:Invalidvalue|Forbidden|Requiredvalue)`)
	// Nothing sets a path off from the error before it but a space, so it is known by how it starts.
	fieldPathPattern = regexp.MustCompile(`(?:provider["']([a-z0-9.-]+)["']|(noaccesstoscc/restricted)|(?:provider([a-z0-9.-]+):)?(` +
		`(?:\.?spec\.|pod\.|metadata\.|\.?(?:initC|ephemeralC|c)ontainers\[|capabilities\.|fsGroup|supplementalGroups|securityContext\.|seLinuxOptions\.)` +
		`[\w./\[\]-]*))$`)
	providerPattern = regexp.MustCompile(`^provider(?:["'][a-z0-9.-]+["']:Forbidden:notusable|[a-z0-9.-]+:\.[\w./\[\]-]+:(?:Invalidvalue|Forbidden))`)
)

const (
	sccOpening = "unable to validate against any security context constraint: "
	// longestError is of those that OpenShift and PodSecurityPolicy print, with room to spare.
	longestError = 400
)

// fieldReader reads the lists of refused fields that SCCs and PodSecurityPolicy give.
type fieldReader struct {
	*passage
	details vocabulary
}

func (p *passage) fieldForms() []form {
	r := fieldReader{passage: p, details: newVocabulary(
		": Invalid value: ", ": Forbidden: ", ": Required value", ": ", "not usable by user or serviceaccount", "must be in the ranges: ",
		"seccomp may not be set", " is not an allowed seccomp profile. Valid values are ", " is not an allowed group", "capability may not be added",
		" volumes are not allowed to be used", "running with the root UID is forbidden", "Privileged containers are not allowed",
		"Host network is not allowed to be used", "Host PID is not allowed to be used", "Host IPC is not allowed to be used",
		"Host ports are not allowed to be used", "Allowing privilege escalation for containers is not allowed", "unsafe sysctl ", " is not allowed",
	)}
	const noPolicy = "no providers available to validate pod request"
	return []form{
		r.form(sccOpening, "securitycontextconstraint:"),
		r.form("PodSecurityPolicy: unable to admit pod: ", "unabletoadmitpod:"),
		r.form("PodSecurityPolicy: unable to validate pod: ", "unabletovalidatepod:"),
		r.form("unable to validate against any pod security policy: ", "anypodsecuritypolicy:"),
		{anchors: []string{"provider"}, read: r.readWithoutOpening},
		{anchors: []string{squash(noPolicy)}, read: func(at int) (sighting, bool) {
			s := sighting{start: at, end: at + len(squash(noPolicy)), refusal: true, Message: Message{Text: noPolicy}}
			return s.parsed(rules.FromRefusal("is forbidden: "+noPolicy, release.Version{}), "is forbidden: "+noPolicy)
		}},
	}
}

// form is anchored at the end of the opening, whose start may be lost.
func (r fieldReader) form(opening, anchor string) form {
	return form{anchors: []string{anchor}, read: func(at int) (sighting, bool) {
		from := at + len(anchor)
		s := sighting{start: at, refusal: true}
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
	return list.sighting(sighting{start: at}, sccOpening)
}

// fieldList has its errors as they were printed, each with the separator after it.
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
		detail := strings.ReplaceAll(r.restore(fault, start, r.details), "\n", " ")
		list.errors = append(list.errors, path+detail)
		list.end = start
		list.isCut = list.isCut || strings.Contains(detail, "...")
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

// nextError returns the start of the next error of this list, its path, and the offset after that. The path is empty if there is none.
func (r fieldReader) nextError(from int) (start int, path string, fault int) {
	found := faultPattern.FindStringIndex(r.ahead(from, longestError))
	if found == nil {
		return 0, "", 0
	}
	fault = from + found[0]
	start = max(r.previous(fault-1, spaced|broken|newline, reach), from)
	path = r.text[start:fault]
	if match := fieldPathPattern.FindStringSubmatch(r.text[from:fault]); match != nil {
		switch start, path = fault-len(match[0]), match[4]; {
		case match[1] != "":
			path = fmt.Sprintf("provider %q", match[1])
		case match[2] != "":
			path = "no access to scc/restricted"
		case match[3] != "":
			path = "provider " + match[3] + ": " + path
		// A path may start with a dot, but not with the last of an ellipsis.
		case strings.HasSuffix(r.text[:start+1], "...") && !strings.HasSuffix(r.text[:start], "..."):
			start = start + 1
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

// closingBracket returns the offset of the first that closes no bracket of the text's own, or -1.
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
