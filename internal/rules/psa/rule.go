// Package psa knows the rules of Pod Security: how the server words each, what it means, how to provoke it and how to fix it.
// Each rule has a file of its own.
package psa

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

// Rule is one check of Pod Security.
type Rule struct {
	// ID is the name that Kubernetes gives the check.
	ID string
	// IsRestricted is set for a check that the level baseline does not have.
	IsRestricted bool
	// Reasons are the words with which the server opens the rule's item in a message.
	Reasons []string
	// Since is set for a restricted rule that shares its reason with a baseline rule. It is the first minor version of the policy that has it.
	Since int
	// Demand is the text that ends the item of a rule that requires a value. Phrases are the other fixed words of its items.
	// Triage uses both to put the spaces back into a pasted message.
	Demand  string
	Phrases []string
	// Meaning completes a sentence that starts with "Pod Security".
	Meaning string
	// Provoke makes a pod break the rule as the server's detail describes. Satisfy gives the pod what a restricted rule requires,
	// wherever the message does not say that it is missing. Either may be nil.
	Provoke, Satisfy func(Provocation)
	// Remedy is the zero value if no change to a security context helps.
	Remedy remedy.Remedy
	// Offending is for a rule with no remedy. It takes the refused fields out of a pod, so that they can be named.
	Offending func(remedy.Pod)
}

// Rules lists every rule.
func Rules() []Rule {
	return []Rule{
		allowPrivilegeEscalation(), appArmorProfile(), baselineCapabilities(), restrictedCapabilities(), cgroupOptions(), hostNamespaces(),
		hostPathVolumes(), hostPorts(), hostProbes(), privileged(), baselineProcMount(), restrictedProcMount(), restrictedVolumes(),
		runAsNonRoot(), runAsUser(), seLinuxOptions(), baselineSeccomp(), restrictedSeccomp(), sysctls(), windowsHostProcess(),
	}
}

// Lookup returns the rule with an ID, or the zero Rule.
func Lookup(id string) Rule {
	for _, rule := range Rules() {
		if rule.ID == id {
			return rule
		}
	}
	return Rule{}
}

// IDs lists the names of the rules.
func IDs() (ids []string) {
	for _, rule := range Rules() {
		ids = append(ids, rule.ID)
	}
	return ids
}

// Reasons lists the words with which the server opens each item of a message.
func Reasons() (reasons []string) {
	for _, rule := range Rules() {
		reasons = append(reasons, rule.Reasons...)
	}
	return slices.Compact(reasons)
}

// Phrases lists the fixed words of the details that the server prints in parentheses.
func Phrases() []string {
	phrases := []string{
		"pod ", "pod or ", "pod and ", "container ", "containers ", ", ", "; ", " must set ", " must not set ",
		" and annotation", " and annotations", "forbidden annotation ", "forbidden annotations ",
	}
	for _, rule := range Rules() {
		phrases = append(phrases, rule.Phrases...)
		if rule.Demand != "" {
			phrases = append(phrases, " "+rule.Demand)
		}
	}
	return phrases
}

// IsRestrictedOnly reports whether a violation is of a check that the level baseline does not have.
func IsRestrictedOnly(v violation.Violation) bool {
	return v.Source == violation.PSA && Lookup(v.Rule).IsRestricted
}
