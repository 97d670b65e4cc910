package repro

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

var (
	rangePattern     = regexp.MustCompile(fielderror.UserNotInRanges + `\[(\d+, \d+)\]`)
	mcsPattern       = regexp.MustCompile(`must be (s0:c\d+,c\d+)`)
	triedPattern     = regexp.MustCompile(`provider ([\w.-]+): \.`)
	unusablePattern  = regexp.MustCompile(`provider "([\w.-]+)": Forbidden`)
	complaintPattern = regexp.MustCompile(`: ((?:Invalid value|Forbidden): .*?)[\]., ]*(?: provider .*| ` + scc.NoAccessToRestricted + `.*)?$`)
	nextEntryPattern = regexp.MustCompile(`,?(?: provider (?:"[\w.-]+": Forbidden: ` + fielderror.NotUsable + `\]?,?|[\w.-]+:))*$`)
	// Releases print a list of groups in different ways.
	groupsPattern  = regexp.MustCompile(`^Invalid value: \[[^:]*: `)
	profilePattern = regexp.MustCompile(`Forbidden: ([\w./-]+) is not an? \w+ seccomp`)
)

// site is a cluster and a way to use its SCCs, of which a report may be.
type site struct {
	openShift       release.Version
	kubernetes      string
	grant, required string
}

// sites lists the likelier first. The releases are one of each stretch with the same default SCCs and wording.
func sites(tried []string) (all []site) {
	for _, cluster := range []site{
		{openShift: release.V(3, 11, 0), kubernetes: "1.30"},
		{openShift: release.V(4, 17, 0), kubernetes: "1.30"},
		{openShift: release.V(4, 21, 0), kubernetes: "1.34"},
		{openShift: release.V(4, 11, 0), kubernetes: "1.24"},
		{openShift: release.V(4, 8, 0), kubernetes: "1.21"},
	} {
		all = append(all, cluster)
		if cluster.openShift.Major < 4 {
			continue
		}
		for _, constraints := range scc.Defaults(cluster.openShift) {
			granted := cluster
			if !slices.Contains(scc.BoundToEveryone(cluster.openShift), constraints.Name) {
				granted.grant = constraints.Name
				all = append(all, granted)
			}
			if len(tried) == 1 && tried[0] == constraints.Name {
				granted.required = constraints.Name
				all = append(all, granted)
			}
		}
	}
	return all
}

// forSCC asks the model of each site about the pod, and takes the one whose refusal is most like the report's.
func forSCC(message triage.Message) (best rebuilt) {
	highest := 0
	for i, one := range sites(specimen.Captures(triedPattern, message.Text)) {
		made, refusal := one.try(message)
		if score := likeness(message, refusal); i == 0 || score > highest {
			best = made
			highest = score
			best.details = detailsOf(message, refusal)
		}
	}
	return best
}

func (s site) try(message triage.Message) (made rebuilt, refusal string) {
	p := &fieldPod{Pod: newPod(message)}
	made.pod = p.Pod
	made.Setting = Setting{Summary: "OpenShift " + s.openShift.Series(), Profile: string(profile.OpenShift4), Kubernetes: s.kubernetes, Grant: s.grant}
	if s.openShift.Major < 4 {
		made.Profile = string(profile.OpenShift311)
	}
	usable := slices.DeleteFunc(slices.Concat(scc.BoundToEveryone(s.openShift), []string{s.grant}), func(name string) bool { return name == "" })
	if !s.openShift.AtLeast(4, 11, 0) {
		usable = slices.Insert(usable, 0, "restricted")
	}
	policy := cmp.Or(s.required, usable[0])
	if s.required != "" {
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, scc.RequiredAnnotation, s.required)
	}
	ranges := specimen.Captures(rangePattern, message.Text)
	if len(ranges) > 0 {
		made.UIDRange = strings.Replace(slices.MaxFunc(ranges, func(a, b string) int { return cmp.Compare(len(a), len(b)) }), ", ", "-", 1)
	}
	made.Level = specimen.OrElse(specimen.Captures(mcsPattern, message.Text), "")[0]
	for _, one := range message.Violations {
		p.setForSCC(one, s.openShift)
	}
	// This SCC wants a user namespace, and has a range of its own.
	if policy == "restricted-v3" {
		if !strings.Contains(message.Text, "hostUsers") {
			p.Spec.HostUsers = new(false)
		}
		if low, high, hasRange := strings.Cut(made.UIDRange, "-"); hasRange {
			p.stricter = append(p.stricter, fmt.Sprintf(`"runAsUser":{"type":"MustRunAsRange","uidRangeMin":%s,"uidRangeMax":%s}`, low, high))
		}
	}
	if message.Violations[0].Rule == fielderror.NoneUsable {
		made.Summary = "With no SCC to use, OpenShift"
		p.stricter = []string{`"groups":[]`}
		// Later releases grant theirs through RBAC.
		if s.openShift.Major < 4 {
			usable = nil
		}
	}
	if len(p.stricter) > 0 {
		made.Policy = scc.Kind + "/" + policy
		made.Patch = "{" + strings.Join(sorted.Set(p.stricter), ",") + "}"
	}
	return made, s.refusalOf(made, usable)
}

func (p *fieldPod) setForSCC(one violation.Violation, openShift release.Version) {
	said := fielderror.ErrorsAbout(one)
	p.setField(one, specimen.Captures(valuePattern, said...))
	switch one.Rule {
	case "seccomp":
		p.setSeccomp(one, specimen.OrElse(specimen.Captures(profilePattern, said...), "runtime/default")[0], openShift.AtLeast(4, 11, 0))
	case "supplementalGroups":
		p.stricter = append(p.stricter, `"supplementalGroups":{"type":"MustRunAs"}`)
	case "allowPrivilegeEscalation":
		if !openShift.AtLeast(4, 11, 0) {
			p.stricter = append(p.stricter, `"allowPrivilegeEscalation":false`)
		}
	}
}

func (p *fieldPod) setSeccomp(one violation.Violation, name string, readsField bool) {
	containers := specimen.OrElse(one.Containers, p.Spec.Containers[0].Name)
	if !readsField {
		for _, container := range containers {
			metav1.SetMetaDataAnnotation(&p.ObjectMeta, "container.seccomp.security.alpha.kubernetes.io/"+container, name)
		}
		return
	}
	p.Change(containers, func(c *corev1.SecurityContext) { c.SeccompProfile = scc.ProfileField(name) })
}

// refusalOf returns the model's message, or "" if it admits the pod.
func (s site) refusalOf(made rebuilt, usable []string) string {
	constraints := scc.Defaults(s.openShift)
	for i := range constraints {
		if made.Policy == scc.Kind+"/"+constraints[i].Name && json.Unmarshal([]byte(made.Patch), &constraints[i]) != nil {
			return ""
		}
	}
	ranges, err := scc.ReadRanges(scc.Annotate(made.namespaceAnnotations(), 0))
	if err != nil {
		return ""
	}
	_, err = scc.Admit(scc.Request{
		OpenShift: s.openShift, Pod: &corev1.Pod{ObjectMeta: made.pod.ObjectMeta, Spec: made.pod.Spec}, Ranges: ranges, Constraints: constraints,
		MayUse: func(one scc.Constraints) scc.Subject {
			if slices.Contains(usable, one.Name) {
				return scc.ServiceAccount
			}
			return scc.Nobody
		},
	})
	if err == nil {
		return ""
	}
	return "is forbidden: " + err.Error()
}

func (s Setting) namespaceAnnotations() map[string]string {
	annotations := map[string]string{}
	if s.UIDRange != "" {
		annotations[scc.UsersAnnotation] = s.UIDRange
	}
	if s.Level != "" {
		annotations[scc.LevelAnnotation] = s.Level
	}
	return annotations
}

// complaints returns what a message says of a rule's fields, without their paths, which differ between patch releases.
func complaints(one violation.Violation) []string {
	return complaintsIn(fielderror.ErrorsAbout(one)...)
}

func complaintsIn(texts ...string) []string {
	found := specimen.Captures(complaintPattern, texts...)
	for i := range found {
		found[i] = groupsPattern.ReplaceAllString(found[i], "")
	}
	return found
}

// pastedError is one error of a pasted refusal.
type pastedError struct {
	// known is the field's path, and as much as is in known words. next is what starts the list's next entry, or ends the list.
	known, next string
	// isWhole is set if known has a whole sentence. others counts the words after it.
	isWhole bool
	others  int
}

func readError(text string) (e pastedError) {
	at := nextEntryPattern.FindStringIndex(text)[0]
	e.next = text[at:]
	said, _, _ := strings.Cut(text[:at], "...")
	field, said, _ := strings.Cut(said, ": ")
	words := strings.Fields(": " + said)
	for count := len(words); count > 0; count-- {
		start := strings.Join(words[:count], " ")
		e.isWhole = fielderror.IsKnown(start) || fielderror.IsKnown(strings.TrimSuffix(start, "]"))
		if e.isWhole || fielderror.StartsKnown(start) {
			e.known = field + start
			e.others = len(words) - count
			break
		}
	}
	return e
}

func (e pastedError) String() string {
	if e.others > 0 {
		return e.known + " ..." + e.next
	}
	return e.known + e.next
}

// echoOf returns the complaint, among a cluster's, with which a pasted error starts.
func echoOf(said string, given []string) (complaint string, isFound bool) {
	pasted := fielderror.Bare(strings.Join(complaintsIn(said), ""))
	index := slices.IndexFunc(given, func(other string) bool { return strings.HasPrefix(pasted, fielderror.Bare(other)) })
	if index < 0 {
		return "", false
	}
	return given[index], true
}

// hasOtherWording reports whether a report has an error in unknown words, which the cluster did not give.
// One word does not count in a cut message, since that may be a part of a name.
func hasOtherWording(reported, given violation.Violation, isCut bool) bool {
	return slices.ContainsFunc(fielderror.ErrorsAbout(reported), func(said string) bool {
		_, isGiven := echoOf(said, complaints(given))
		pasted := fielderror.Bare(strings.Join(complaintsIn(said), ""))
		isStart := pasted != "" && strings.Contains(fielderror.Bare(given.Message), pasted)
		others := readError(said).others
		return !isGiven && !isStart && (others > 1 || others == 1 && !isCut)
	})
}

// likeness weighs, in this order: the rules, the complaints, the SCCs that were tried, those that exist, and the wording of the paths.
func likeness(message triage.Message, refusal string) (score int) {
	add := func(weight int, reported, given []string) {
		for _, one := range reported {
			if slices.Contains(given, one) {
				score += weight
			}
		}
	}
	given := scc.FromRefusal(refusal)
	for _, one := range slices.Concat(given, message.Violations) {
		if !hasRule(given, one) || !hasRule(message.Violations, one) {
			score -= 100_000
		}
	}
	for _, one := range message.Violations {
		live := violation.Violation{Rule: one.Rule, Message: refusal}
		add(1000, complaints(one), complaints(live))
		add(1, pathsOf(one), pathsOf(live))
	}
	reported := specimen.Captures(triedPattern, message.Text)
	tried := specimen.Captures(triedPattern, refusal)
	add(200, reported, tried)
	if len(reported) > 0 {
		score -= 50 * len(tried)
	}
	unusable := specimen.Captures(unusablePattern, message.Text)
	add(10, unusable, specimen.Captures(unusablePattern, refusal))
	return score
}

func pathsOf(one violation.Violation) (paths []string) {
	for _, said := range fielderror.ErrorsAbout(one) {
		field, _, _ := strings.Cut(said, ": ")
		paths = append(paths, field)
	}
	return paths
}

// detailsOf returns what the cluster's refusal must have. Where a paste has lost its quotes, the model's own words stand in.
// It takes only whole sentences in known words from the report, since the rest could be any text of the ticket.
func detailsOf(message triage.Message, refusal string) map[string][]string {
	details := map[string][]string{}
	for _, one := range message.Violations {
		given := complaints(violation.Violation{Rule: one.Rule, Message: refusal})
		for _, said := range fielderror.ErrorsAbout(one) {
			var wanted []string
			if complaint, isGiven := echoOf(said, given); isGiven {
				wanted = []string{complaint}
			} else if pasted := readError(said); pasted.isWhole {
				wanted = complaintsIn(pasted.known)
			}
			if len(wanted) > 0 && !slices.Contains(details[one.Rule], wanted[0]) {
				details[one.Rule] = append(details[one.Rule], wanted[0])
			}
		}
	}
	for _, name := range specimen.Captures(triedPattern, message.Text) {
		first := message.Violations[0].Rule
		details[first] = append(details[first], "provider "+name+":")
	}
	return details
}
