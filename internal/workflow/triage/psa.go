package triage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
)

var (
	psaPolicyPattern = regexp.MustCompile(`^(baseline|restricted):(latest|v1\.\d+)["'` + "`" + `]?:?`)
	psaAlphaPattern  = regexp.MustCompile(`wouldviolate"(latest|v1\.\d+)"versionof"(baseline|restricted)"$`)
	psaVerbPattern   = regexp.MustCompile(`(violates|wouldviolate)PodSecurity["'` + "`" + `]?$`)
	// Labelling a namespace gives a line that names the policy, and then one for each kind of pod.
	labelledPattern   = regexp.MustCompile(`.*enforcelevel["']?(baseline|restricted):(latest|v1\.\d+)`)
	warnedPodPattern  = regexp.MustCompile(`(Warning:|\.go:\d+\]"?)?([a-z0-9][a-z0-9.-]*)(\(and\d+otherpods?\))?:$`)
	lostReasonPattern = regexp.MustCompile(`(?:containers?)?((?:"[a-z0-9-]+",?)*)"?$`)
)

// psaReader reads the messages of Pod Security.
type psaReader struct {
	*passage
	reasons, details vocabulary
	// printed has the reasons as the server prints them.
	printed []string
	// demanding has the rules whose items end in fixed words.
	demanding []psa.Rule
}

func (p *passage) psaForms() []form {
	r := psaReader{passage: p, printed: psa.Reasons(), details: newVocabulary(psa.Phrases()...)}
	r.demanding = slices.DeleteFunc(psa.Rules(), func(rule psa.Rule) bool { return rule.Demand == "" })
	r.reasons = newVocabulary(r.printed...)
	var reasons, demands []string
	for _, reason := range r.printed {
		reasons = append(reasons, squash(reason))
	}
	for _, rule := range r.demanding {
		demands = append(demands, squash(rule.Demand)+")")
	}
	return []form{
		{anchors: []string{"restricted:", "baseline:"}, read: r.readWithPolicy},
		{anchors: []string{"PodSecurityprofile:"}, read: r.readAlpha},
		{anchors: reasons, read: r.readBare},
		{anchors: demands, read: r.readDemand},
	}
}

func (r psaReader) readWithPolicy(at int) (sighting, bool) {
	policy := psaPolicyPattern.FindStringSubmatch(r.ahead(at, 40))
	if policy == nil {
		return sighting{}, false
	}
	s := sighting{start: at, Message: Message{Level: policy[1], Version: policy[2]}}
	verb := psaVerbPattern.FindStringSubmatch(r.behind(at, len(`wouldviolatePodSecurity"`)))
	opening := fmt.Sprintf(`PodSecurity "%s:%s": `, s.Level, s.Version)
	switch {
	case verb == nil:
	case verb[1] == "violates":
		s.start = at - len(verb[0])
		s.isRefusal = true
		opening = "violates " + opening
	default:
		s.start = at - len(verb[0])
		opening = "would violate " + opening
	}
	// Kyverno quotes Pod Security in these words, after "failed. It".
	if strings.HasSuffix(r.behind(s.start, 9), "failed.It") {
		return sighting{}, false
	}
	isSure := verb != nil && strings.HasSuffix(policy[0], ":")
	list := r.readList(at+len(policy[0]), isSure)
	if verb == nil && !list.hasDetails && !r.gaps[list.end].has(broken) {
		return sighting{}, false
	}
	if len(list.items) == 0 {
		if !isSure || !list.isCut && !strings.HasSuffix(r.behind(s.start, 10), "forbidden:") {
			return sighting{}, false
		}
		list = r.readUnknownList(at + len(policy[0]))
	}
	return list.sighting(s, opening)
}

// readAlpha reads the warning of Kubernetes 1.22.
func (r psaReader) readAlpha(at int) (sighting, bool) {
	policy := psaAlphaPattern.FindStringSubmatch(r.behind(at, 60))
	list := r.readList(at+len("PodSecurityprofile:"), true)
	if policy == nil || len(list.items) == 0 {
		return sighting{}, false
	}
	s := sighting{start: at - len(policy[0]), Message: Message{Level: policy[2], Version: policy[1]}}
	return list.sighting(s, fmt.Sprintf("would violate %q version of %q PodSecurity profile: ", s.Version, s.Level))
}

// readBare reads a list that has lost its opening, or that is one of the warnings for a namespace's new label.
func (r psaReader) readBare(at int) (sighting, bool) {
	list := r.readList(at, false)
	s := sighting{start: at}
	switch {
	case len(list.items) == 0:
		return s, false
	case list.hasDetails:
		// 1.22 refuses with the bare list.
		s.Cut = !hasAnySuffix(r.behind(at, 20), "Errorcreating:", "failederror:", "isforbidden:")
		return list.sighting(s, "")
	case !strings.HasSuffix(r.behind(at, 1), ":"):
		return s, false
	}
	pod := warnedPodPattern.FindStringSubmatch(r.behind(at, lookBack))
	label := labelledPattern.FindStringSubmatch(r.behind(at, longestMessage))
	endsLine := r.gaps[list.end].has(broken|newline) || r.isCutAt(list.end) || r.text[list.end] == '"'
	if pod == nil || pod[3] == "" && (!endsLine || label == nil && (pod[1] == "" || len(list.items) < 2)) {
		return s, false
	}
	if label != nil {
		s.Level = label[1]
		s.Version = label[2]
	}
	s.start = at - len(pod[0]) + len(pod[1])
	s.Pod = pod[2]
	return list.sighting(s, pod[2]+": ")
}

// readDemand reads an item whose start is lost, and whose end tells its reason.
func (r psaReader) readDemand(at int) (sighting, bool) {
	rule := r.demanding[slices.IndexFunc(r.demanding, func(one psa.Rule) bool { return strings.HasPrefix(r.text[at:], squash(one.Demand)) })]
	if before := r.behind(at, 3); !hasAnySuffix(before, `"`, "...") {
		return sighting{}, false
	}
	names := lostReasonPattern.FindStringSubmatch(r.behind(at, lookBack))
	detail := "... " + rule.Demand
	end := at + len(squash(rule.Demand)) + 1
	if strings.HasPrefix(names[0], "container") {
		detail = r.restore(at-len(names[0]), end-1, r.details)
	}
	list := psaList{items: []string{rule.Reasons[0] + " (" + detail + ")"}, end: end, isCut: true}
	if rest := r.readList(end+len(psaSeparatorPattern.FindString(r.ahead(end, 8))), false); rest.hasDetails {
		list.items = append(list.items, rest.items...)
		list.end = rest.end
	}
	return list.sighting(sighting{start: at - len(names[0])}, "")
}

// sighting parses the list. Where the message names no level, it is the lowest that has all of the checks.
func (l psaList) sighting(s sighting, opening string) (sighting, bool) {
	items := strings.Join(l.items, ", ")
	s.Text = opening + items
	s.end = l.end
	s.Cut = s.Cut || l.isCut
	parse := func(level string) (found []violation.Violation, completed string) {
		completed = fmt.Sprintf(`violates PodSecurity "%s:%s": %s`, level, cmp.Or(s.Version, "latest"), items)
		return rules.FromRefusal(completed, release.Version{}), completed
	}
	found, completed := parse(cmp.Or(s.Level, "baseline"))
	if s.Level == "" && slices.ContainsFunc(found, psa.IsRestrictedOnly) {
		found, completed = parse("restricted")
	}
	return s.parsed(found, completed)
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

// readList reads the items that start at an offset. isSure says that an opening came before; otherwise the text must look like a list.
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

// readItem adds one item to the list, and reports whether another may follow.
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
	if item := unknownItemPattern.FindStringSubmatch(r.ahead(at, longestMessage)); item != nil && !r.spans(at, at+len(item[1]), paragraph) && !r.opensRecord(at) && r.fragmentAt(at) == "" {
		end = at + len(item[0])
		list.items = append(list.items, r.restore(at, at+len(item[1]), nil)+" ("+r.restore(at+len(item[1])+1, end, r.details))
		list.end = end
		return true
	}
	r.readFragment(list, at)
	return false
}

// fragmentAt returns the first part of a known reason, if a cut or the end of the line follows it.
func (r psaReader) fragmentAt(at int) string {
	longest := 0
	for _, reason := range r.printed {
		longest = max(longest, sharedPrefix(r.ahead(at, len(reason)), squash(reason)))
	}
	for end := at + longest; end > at; end-- {
		if r.gaps[end].has(broken) || r.isCutAt(end) || r.text[end] == '"' {
			return r.text[at:end]
		}
	}
	return ""
}

// readFragment ends a list whose last item is cut. The item counts if its first word is whole and only one reason starts that way.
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

// readDetail reads an item's detail. from is the offset after the opening parenthesis.
func (r psaReader) readDetail(from int) (detail string, after int, isWhole bool) {
	end := from
	isInString := r.isInString(from)
	for ; end < min(from+longestMessage, len(r.text)) && !r.gaps[end].has(fenced) && !r.isCutAt(end); end++ {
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
		end = r.endOfWording(from, end)
		after = end
	}
	return r.restoreDetail(from, end, isWhole), after, isWhole
}

// endOfWording returns where a cut detail ends. It goes on to another line only in known words, since the line after a cut can hold anything.
func (r psaReader) endOfWording(from, limit int) int {
	end := min(r.next(from, broken|newline), limit)
	for at := from; at < limit; {
		known, _ := r.details.opening(r.text[at:limit])
		length := max(len(known.squashed), len(r.quotedNameAt(at, limit)))
		if length == 0 && at >= end {
			break
		}
		at += max(length, 1)
		end = max(end, at)
	}
	return end
}

func (r psaReader) restoreDetail(from, end int, isWhole bool) string {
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
