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
	rangePattern    = regexp.MustCompile(fielderror.UserNotInRanges + `\[(\d+, \d+)\]`)
	mcsPattern      = regexp.MustCompile(`must be (s0:c\d+,c\d+)`)
	triedPattern    = regexp.MustCompile(`provider ([\w.-]+): \.`)
	unusablePattern = regexp.MustCompile(`provider "([\w.-]+)": Forbidden`)
	profilePattern  = regexp.MustCompile(`Forbidden: ([\w./-]+) is not an? \w+ seccomp`)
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
