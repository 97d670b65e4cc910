package psa

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

const mustNotInclude = " must not include "

func baselineCapabilities() Rule {
	return Rule{
		ID:      "capabilities_baseline",
		Reasons: []string{"non-default capabilities"},
		Phrases: []string{mustNotInclude, " in securityContext.capabilities.add"},
		Meaning: "allows no capability to be added beyond the runtime's default ones",
		Provoke: func(p Provocation) {
			p.AddCapabilities(p.Violation.Containers, specimen.OrElse(p.valuesAfter(mustNotInclude), "NET_ADMIN"))
		},
		Remedy: remedy.AddNoRefusedCapability(),
	}
}

func restrictedCapabilities() Rule {
	return Rule{
		ID:           "capabilities_restricted",
		IsRestricted: true,
		Reasons:      []string{"unrestricted capabilities"},
		Demand:       `must set securityContext.capabilities.drop=["ALL"]`,
		Meaning:      "requires every container to drop ALL, in capitals, and to add no capability but NET_BIND_SERVICE",
		Provoke: func(p Provocation) {
			p.overrides(baselineCapabilities().ID)
			if names, adds := p.namesBefore(mustNotInclude); adds {
				p.AddCapabilities(names, specimen.OrElse(p.valuesAfter(mustNotInclude), "CHOWN"))
			}
		},
		Satisfy: dropAllWhereNotNamed,
		Remedy: remedy.Remedy{
			Summary:   "drop ALL capabilities",
			GivesAway: "the program can no longer use one, such as to change a file's owner",
			Apply:     remedy.InContainers(dropAll),
		},
	}
}

func dropAllWhereNotNamed(p Provocation) {
	keeping := p.Violation.Containers
	isBroken := p.Violation.Rule != ""
	// Some of the named containers may already drop ALL, and be named only for a capability that they add.
	if strings.Contains(p.Detail, mustNotInclude) {
		keeping, isBroken = p.namesBefore(" must set ")
	}
	for _, container := range p.allBut(keeping, isBroken) {
		container.SecurityContext.Capabilities = cmp.Or(container.SecurityContext.Capabilities, &corev1.Capabilities{})
		container.SecurityContext.Capabilities.Drop = []corev1.Capability{"ALL"}
	}
}

func dropAll(c *corev1.SecurityContext) {
	c.Capabilities = cmp.Or(c.Capabilities, &corev1.Capabilities{})
	if !slices.Contains(c.Capabilities.Drop, "ALL") {
		c.Capabilities.Drop = []corev1.Capability{"ALL"}
	}
	c.Capabilities.Add = slices.DeleteFunc(c.Capabilities.Add, func(added corev1.Capability) bool { return added != "NET_BIND_SERVICE" })
}
