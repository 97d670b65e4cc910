package psa

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// rulesWith returns the rules that print a reason. Of two, the baseline rule is first.
func rulesWith(reason string) []Rule {
	return slices.DeleteFunc(Rules(), func(rule Rule) bool { return !slices.Contains(rule.Reasons, reason) })
}

// rule names the check behind the report's item at the given index.
func (r report) rule(index int, server release.Version) string {
	switch found := rulesWith(r.items[index].reason); {
	case len(found) == 0:
		return violation.Unknown
	case len(found) > 1 && r.isFromRestricted(index, found[1], server):
		return found[1].ID
	default:
		return found[0].ID
	}
}

// isFromRestricted tells apart two rules that print the same reason.
func (r report) isFromRestricted(index int, restricted Rule, server release.Version) bool {
	hasSameReason := func(other item) bool { return other.reason == r.items[index].reason }
	switch {
	// Before 1.24 the server prints both rows, baseline first.
	case slices.ContainsFunc(r.items[index+1:], hasSameReason):
		return false
	case slices.ContainsFunc(r.items[:index], hasSameReason):
		return true
	// Only the restricted checks demand a value.
	case strings.Contains(r.items[index].detail, " must set "):
		return true
	// The checks of the level restricted are printed last.
	case slices.ContainsFunc(r.items[:index], item.isRestrictedOnly):
		return true
	case r.level != "restricted":
		return false
	}
	minor, known := r.policyMinor(server)
	if !known {
		// Every server with Pod Security has the checks up to v1.22.
		return restricted.Since <= 22
	}
	return minor >= restricted.Since
}

// policyMinor is the policy version that was applied: a server applies its own to "latest", and to any newer one.
func (r report) policyMinor(server release.Version) (minor int, known bool) {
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

func (i item) isRestrictedOnly() bool {
	found := rulesWith(i.reason)
	return len(found) > 0 && found[0].IsRestricted
}
