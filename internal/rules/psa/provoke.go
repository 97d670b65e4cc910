package psa

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

var quotedPattern = regexp.MustCompile(`"([^" ]+)"`)

// Server describes a cluster that gives a message.
type Server struct {
	// Kubernetes is the newest minor version, up to the default, that words the message this way.
	Kubernetes string
	// Gate is a feature gate that must be on, if there is one.
	Gate string
}

// Provocation is what a rule is given when a pod is being built to break the rules of one message.
type Provocation struct {
	*specimen.Pod
	// Violation is this rule's, and Detail is what the server said of it. Both are empty for a rule that the pod is to meet.
	Violation violation.Violation
	Detail    string

	all      []violation.Violation
	isPinned bool
	server   *Server
}

// Provoke makes a pod break exactly the rules of a message. The version is that of the policy, as the message names it.
func Provoke(pod *specimen.Pod, violations []violation.Violation, isRestricted bool, version string) Server {
	server := Server{Kubernetes: release.FallbackKubernetes}
	whole := Provocation{Pod: pod, all: violations, isPinned: version != "" && version != "latest", server: &server}
	for _, one := range violations {
		if rule := Lookup(one.Rule); rule.Provoke != nil {
			rule.Provoke(whole.about(one))
		}
	}
	for _, rule := range Rules() {
		if isRestricted && rule.Satisfy != nil {
			rule.Satisfy(whole.about(whole.violationOf(rule.ID)))
		}
	}
	whole.allowProcMount()
	return server
}

func (p Provocation) about(one violation.Violation) Provocation {
	p.Violation = one
	p.Detail = Detail(one)
	return p
}

// violationOf returns the zero value for a rule that the message does not have.
func (p Provocation) violationOf(id string) (found violation.Violation) {
	for _, one := range p.all {
		if one.Rule == id {
			found = one
		}
	}
	return found
}

func (p Provocation) breaks(id string) bool {
	return p.violationOf(id).Rule != ""
}

// isExplicit reports whether the pod had a forbidden value, as against lacking a required one.
func (p Provocation) isExplicit() bool {
	return strings.Contains(p.Detail, " must not set ")
}

// overrides picks an older server if the message also has the baseline rule that this rule replaces. Only servers before 1.24 print both.
func (p Provocation) overrides(id string) {
	if p.breaks(id) {
		p.server.Kubernetes = min(p.server.Kubernetes, "1.23")
	}
}

// allowedAfter picks an older server if the detail has a value that later policies allow. A pinned policy is the same on every server.
func (p Provocation) allowedAfter(minor string, values ...string) {
	if !p.isPinned && slices.ContainsFunc(values, func(value string) bool { return strings.Contains(p.Detail, value) }) {
		p.server.Kubernetes = min(p.server.Kubernetes, minor)
	}
}

// set gives the forbidden value to the pod, its containers or both, whichever the detail names.
func (p Provocation) set(inPod func(*corev1.PodSecurityContext), inContainer func(*corev1.SecurityContext)) {
	if len(p.Violation.Containers) == 0 || strings.HasPrefix(p.Detail, "pod and") {
		inPod(p.Spec.SecurityContext)
	}
	if len(p.Violation.Containers) > 0 {
		p.Change(p.Violation.Containers, inContainer)
	}
}

// require sets a required value. It sets it on the pod if the field exists there and no container is meant to lack it.
// Otherwise it sets it on the containers that are meant to meet the rule.
func (p Provocation) require(inPod func(*corev1.PodSecurityContext), inContainer func(*corev1.SecurityContext)) {
	isBroken := p.Violation.Rule != ""
	if inPod != nil && (!isBroken || p.isExplicit()) {
		inPod(p.Spec.SecurityContext)
		return
	}
	for _, container := range p.allBut(p.Violation.Containers, isBroken) {
		inContainer(container.SecurityContext)
	}
}

// allBut returns the containers that are to meet a rule.
func (p Provocation) allBut(names []string, isBroken bool) []*corev1.Container {
	named, others := p.Containers(names)
	if !isBroken {
		return slices.Concat(named, others)
	}
	return others
}

// valuesAfter returns the quoted values that follow some words of the detail.
func (p Provocation) valuesAfter(words string) []string {
	_, rest, _ := strings.Cut(p.Detail, words)
	return specimen.Captures(quotedPattern, rest)
}

// namesBefore returns the quoted names in the clause of the detail that has some words, up to those words.
func (p Provocation) namesBefore(words string) (names []string, hasClause bool) {
	for clause := range strings.SplitSeq(p.Detail, "; ") {
		if subject, _, found := strings.Cut(clause, words); found {
			return specimen.Captures(quotedPattern, subject), true
		}
	}
	return nil, false
}
