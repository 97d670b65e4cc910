package violation

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// psaCheck ties the reason that the server prints to the check's ID.
type psaCheck struct {
	reason, rule string
	// restrictedRule is another check that prints the same reason, from policy version v1.restrictedSince.
	restrictedRule  string
	restrictedSince int
}

func psaChecks() []psaCheck {
	return []psaCheck{
		{reason: "allowPrivilegeEscalation != false", rule: "allowPrivilegeEscalation"},
		{reason: "forbidden AppArmor profile", rule: "appArmorProfile"},
		{reason: "forbidden AppArmor profiles", rule: "appArmorProfile"},
		{reason: "non-default capabilities", rule: "capabilities_baseline"},
		{reason: "unrestricted capabilities", rule: "capabilities_restricted"},
		{reason: "host namespaces", rule: "hostNamespaces"},
		{reason: "hostPath volumes", rule: "hostPathVolumes"},
		{reason: "hostPort", rule: "hostPorts"},
		{reason: "probe or lifecycle host", rule: "hostProbesAndHostLifecycle"},
		{reason: "privileged", rule: "privileged"},
		{reason: "procMount", rule: "procMount", restrictedRule: "procMount_restricted", restrictedSince: 35},
		{reason: "restricted volume types", rule: "restrictedVolumes"},
		{reason: "runAsNonRoot != true", rule: "runAsNonRoot"},
		{reason: "runAsUser=0", rule: "runAsUser"},
		{reason: "seLinuxOptions", rule: "seLinuxOptions"},
		{reason: "seccompProfile", rule: "seccompProfile_baseline", restrictedRule: "seccompProfile_restricted", restrictedSince: 19},
		{reason: "forbidden sysctls", rule: "sysctls"},
		{reason: "hostProcess", rule: "windowsHostProcess"},
	}
}

func psaCheckFor(reason string) (psaCheck, bool) {
	for _, check := range psaChecks() {
		if check.reason == reason {
			return check, true
		}
	}
	return psaCheck{}, false
}

// PSAReasons lists the words with which the server opens each item of a message.
func PSAReasons() []string {
	var reasons []string
	for _, check := range psaChecks() {
		reasons = append(reasons, check.reason)
	}
	return reasons
}

// IsRestrictedOnly reports whether this is a check of Pod Security that the level baseline does not have.
func (v Violation) IsRestrictedOnly() bool {
	return v.Source == PSA && (strings.HasSuffix(v.Rule, "_restricted") ||
		slices.Contains([]string{"allowPrivilegeEscalation", "restrictedVolumes", "runAsNonRoot", "runAsUser"}, v.Rule))
}

func psaRules() []string {
	var rules []string
	for _, check := range psaChecks() {
		if check.restrictedRule != "" {
			rules = append(rules, check.restrictedRule)
		}
		rules = append(rules, check.rule)
	}
	return slices.Compact(rules)
}

// rule names the check behind the report's item at the given index.
func (r psaReport) rule(index int, server release.Version) string {
	check, known := psaCheckFor(r.items[index].reason)
	switch {
	case !known:
		return Unknown
	case check.restrictedRule != "" && r.fromRestrictedCheck(index, check, server):
		return check.restrictedRule
	default:
		return check.rule
	}
}

func (r psaReport) fromRestrictedCheck(index int, check psaCheck, server release.Version) bool {
	sameReason := func(item psaItem) bool { return item.reason == check.reason }
	switch {
	// Before 1.24 the server prints both rows, baseline first.
	case slices.ContainsFunc(r.items[index+1:], sameReason):
		return false
	case slices.ContainsFunc(r.items[:index], sameReason):
		return true
	// Only the restricted checks demand a value.
	case strings.Contains(r.items[index].detail, " must set "):
		return true
	// The checks of the level restricted are printed last.
	case slices.ContainsFunc(r.items[:index], psaItem.isRestrictedOnly):
		return true
	case r.level != "restricted":
		return false
	}
	minor, known := r.policyMinor(server)
	if !known {
		// Every server with Pod Security has the checks up to v1.22.
		return check.restrictedSince <= 22
	}
	return minor >= check.restrictedSince
}

// policyMinor is the policy version that was applied: a server applies its own to "latest", and to any newer one.
func (r psaReport) policyMinor(server release.Version) (minor int, known bool) {
	pinned, err := release.Parse(r.version)
	switch {
	case err != nil:
		return server.Minor, server.Minor != 0
	case server.Minor != 0:
		return min(pinned.Minor, server.Minor), true
	default:
		return pinned.Minor, true
	}
}

func (item psaItem) isRestrictedOnly() bool {
	check, _ := psaCheckFor(item.reason)
	return Violation{Source: PSA, Rule: check.rule}.IsRestrictedOnly()
}
