package triage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
)

// demandingRules are those whose items end in fixed words.
func demandingRules() []psa.Rule {
	return slices.DeleteFunc(psa.Rules(), func(rule psa.Rule) bool { return rule.Demand == "" })
}

var (
	// People put each item on a line of its own, or make a bulleted list of them.
	psaSeparatorPattern = regexp.MustCompile(`^(?:,?\.\.\.)?[,;]?(?:[-*]|•|\d\.)?`)
	detailStartPattern  = regexp.MustCompile(`^\((?:(?:pod(?:or|and))?containers?(?:["']|[a-z0-9,-]+(?:must|use))|pod(?:must|set|andannot)|volumes?["']|` +
		`host(?:Network|PID|IPC)=|(?:forbidden)?annotation|container\.|(?:kernel|net|vm|fs|user|dev)[./])`)
	detailEndPattern     = regexp.MustCompile(`(?:["'\]\d]|true|false|\.add|beset|[./][\w-]+)$`)
	unknownItemPattern   = regexp.MustCompile(`^([A-Za-z][\w!=-]{2,60})\([^()]*["=][^()]*\)`)
	unquotedNamesPattern = regexp.MustCompile(`^((?:pod (?:or|and) )?containers? )([a-z0-9-]+(?:, [a-z0-9-]+)*) `)
	openNamePattern      = regexp.MustCompile(`^((?:pod (?:or|and) )?containers? (?:"[a-z0-9-]+", )*)"[a-z0-9-]*(?:[^a-z0-9"-].*)?$`)
)

// psaList is the items of a message, as the server printed them.
type psaList struct {
	items             []string
	end               int
	isCut, hasDetails bool
}

// readList is sure that a list starts here if an opening says so. Otherwise it must look like one.
func (r psaReader) readList(at int, isSure bool) psaList {
	list := psaList{end: at}
	for isSure = isSure && !r.gaps[at].has(fenced); ; {
		separator := psaSeparatorPattern.FindString(r.ahead(list.end, 8))
		at = list.end + len(separator)
		if r.gaps[at].has(fenced) && len(list.items) > 0 && separator == "" {
			return list
		}
		list.isCut = list.isCut || strings.Contains(separator, "...")
		isAnnounced := isSure || len(list.items) > 0 && strings.HasSuffix(separator, ",")
		if goesOn := r.readItem(&list, at, isAnnounced); !goesOn {
			return list
		}
		isSure = false
	}
}

// readItem reports whether there may be another.
func (r psaReader) readItem(list *psaList, at int, isAnnounced bool) bool {
	reason, isKnown := r.reasons.opening(r.text[at:])
	end := at + len(reason.squashed)
	switch hasDetail := strings.HasPrefix(r.text[end:], "("); {
	case isKnown && hasDetail && (isAnnounced || detailStartPattern.MatchString(r.ahead(end, lookBack))):
		detail, after, isWhole := r.readDetail(end + 1)
		if isWhole {
			detail += ")"
		}
		list.items = append(list.items, reason.printed+" ("+detail)
		list.end = after
		list.hasDetails = true
		list.isCut = list.isCut || !isWhole
		return isWhole
	case isKnown && !list.hasDetails && (isAnnounced || len(list.items) == 0) && (r.gaps[end].isGap() || !isLetterOrDigit(r.text[end])):
		list.items = append(list.items, reason.printed)
		list.end = end
		return true
	case !isAnnounced:
		return false
	}
	if item := unknownItemPattern.FindStringSubmatch(r.ahead(at, reach)); item != nil && !r.spans(at, at+len(item[1]), paragraph) && !r.opensRecord(at) && r.fragmentAt(at) == "" {
		end = at + len(item[0])
		list.items = append(list.items, r.restore(at, at+len(item[1]), nil)+" ("+r.restore(at+len(item[1])+1, end, r.details))
		list.end = end
		return true
	}
	r.readFragment(list, at)
	return false
}

// fragmentAt returns the start of a reason that is all there is up to a cut or the end of the line.
func (r psaReader) fragmentAt(at int) string {
	longest := 0
	for _, reason := range r.printed {
		longest = max(longest, sharedShape(r.ahead(at, len(reason)), squash(reason)))
	}
	for end := at + longest; end > at; end-- {
		if r.gaps[end].has(broken) || r.isCutAt(end) || r.text[end] == '"' {
			return r.text[at:end]
		}
	}
	return ""
}

// readFragment ends a list at which an item was announced. A reason counts once its first word is whole, and is no other's.
func (r psaReader) readFragment(list *psaList, at int) {
	fragment := r.fragmentAt(at)
	if fragment == "" {
		list.isCut = list.isCut || r.gaps[at].has(paragraph) || r.isCutAt(at) || r.endsString(at) || r.gaps[at].has(broken) && r.opensRecord(at)
		return
	}
	list.isCut = true
	list.end = at + len(fragment)
	var fitting []string
	for _, reason := range r.printed {
		if strings.HasPrefix(squash(reason), fragment) && !slices.Contains(fitting, strings.TrimSuffix(reason, "s")) {
			fitting = append(fitting, reason)
		}
	}
	if first, _, _ := strings.Cut(fitting[0], " "); len(fitting) == 1 && len(fragment) >= len(first) {
		list.items = append(list.items, fitting[0])
	}
}

// readUnknownList takes the rest of the text for one reason.
func (r psaReader) readUnknownList(at int) psaList {
	if r.isCutAt(at) || r.gaps[at].has(paragraph) || r.fragmentAt(at) != "" || r.opensRecord(at) {
		return psaList{items: []string{""}, end: at, isCut: true}
	}
	end := r.endOfText(at, r.isInString(at))
	return psaList{items: []string{r.restore(at, end, nil)}, end: end}
}

// readDetail is given the offset after the opening parenthesis.
func (r psaReader) readDetail(from int) (detail string, after int, isWhole bool) {
	end := from
	isInString := r.isInString(from)
	for ; end < min(from+reach, len(r.text)) && !r.gaps[end].has(fenced) && !r.isCutAt(end); end++ {
		if rest := r.text[end:]; hasAnyPrefix(rest, "(", ")", "violatesPod", "wouldviolate", `pods"`) && r.text[end-1] != '"' || rest[0] == ')' || isInString && r.endsString(end) {
			break
		}
	}
	isWhole = strings.HasPrefix(r.text[end:], ")") && (!r.spans(from, end, broken) || detailEndPattern.MatchString(r.behind(end, 40)))
	after = end + 1
	if !isWhole {
		if !r.isCutAt(end) || r.spans(from, end, paragraph) {
			end = min(end, r.endOfText(from, isInString))
		}
		after = end
	}
	return r.mendDetail(from, end, isWhole), after, isWhole
}

func (r psaReader) mendDetail(from, end int, isWhole bool) string {
	if strings.HasSuffix(r.behind(from, len("sysctls(")), "sysctls(") {
		return strings.ReplaceAll(r.text[from:end], ",", ", ")
	}
	detail := strings.ReplaceAll(r.restore(from, end, r.details), "\n", " ")
	// Some programs print single quotes, and a shell leaves none.
	if !strings.Contains(detail, `"`) {
		detail = strings.ReplaceAll(detail, "'", `"`)
		if names := unquotedNamesPattern.FindStringSubmatch(detail); names != nil {
			detail = names[1] + `"` + strings.ReplaceAll(names[2], ", ", `", "`) + `" ` + detail[len(names[0]):]
		}
	}
	if !isWhole {
		return openNamePattern.ReplaceAllString(detail, "$1")
	}
	return detail
}
