// Package gatekeeper reads the reason that Gatekeeper gives when it denies a request.
package gatekeeper

import "regexp"

const (
	// Domain ends the name of each of Gatekeeper's webhooks.
	Domain = "gatekeeper.sh"
	// Webhook is the one that enforces constraints. The others guard Gatekeeper's own objects.
	Webhook = "validation." + Domain
	// DeniedBy comes before a constraint's name, up to v3.3.
	DeniedBy = "denied by "
)

var constraintPattern = regexp.MustCompile(`(?m)^\[(?:` + DeniedBy + `)?([a-z0-9][a-z0-9.-]*)\] `)

// Constraints returns the constraints that a reason names.
func Constraints(reason string) (names []string) {
	for _, match := range constraintPattern.FindAllStringSubmatch(reason, -1) {
		names = append(names, match[1])
	}
	return names
}
