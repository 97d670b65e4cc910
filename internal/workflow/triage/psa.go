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
	printed   []string
	demanding []psa.Rule
}

func (p *passage) psaForms() []form {
	r := psaReader{passage: p, printed: psa.Reasons(), details: newVocabulary(psa.Phrases()...), demanding: demandingRules()}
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
		s.refusal = true
		opening = "violates " + opening
	default:
		s.start = at - len(verb[0])
		opening = "would violate " + opening
	}
	// Kyverno has these words too.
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
	label := labelledPattern.FindStringSubmatch(r.behind(at, reach))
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
