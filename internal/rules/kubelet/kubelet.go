package kubelet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

var containerPattern = regexp.MustCompile(`, container: ([\w-]+)\)`)

// Rule is one reason for which a kubelet refuses a pod or a container.
type Rule struct {
	ID string
	// Wordings are parts of the kubelet's messages.
	Wordings []string
	Meaning  string
	Remedy   remedy.Remedy
}

// Rules lists every rule.
func Rules() []Rule {
	return []Rule{{
		ID:       "runAsNonRoot",
		Wordings: []string{"container has runAsNonRoot and image will run as root", "container's runAsUser breaks non-root policy"},
		Meaning:  "The pod says runAsNonRoot, and the container would run as root, so the kubelet does not start it.",
		Remedy:   remedy.RunAsNonRootUser(),
	}, {
		ID:       "nonNumericUser",
		Wordings: []string{"container has runAsNonRoot and image has non-numeric user"},
		Meaning:  "The pod says runAsNonRoot, and the image's USER is a name, so the kubelet cannot tell that it is not root.",
		Remedy:   remedy.RunAsNonRootUser(),
	}, {
		ID:       "sysctlForbidden",
		Wordings: []string{"forbidden sysctl: "},
		Meaning:  "The kubelet refuses a sysctl that is unsafe and not on its list, or that would change the node.",
		Remedy:   remedy.SetNoRefusedSysctl(),
	}, {
		ID:       "appArmor",
		Wordings: []string{"Cannot enforce AppArmor"},
		Meaning:  "The pod asks for an AppArmor profile, and the node cannot enforce it.",
		Remedy:   remedy.NameNoAppArmor(),
	}}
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

// FromMessage reads the message with which a kubelet would not admit a pod, or would not create its container.
// It returns nothing for one that is no violation, such as a missing Secret.
func FromMessage(message string) []violation.Violation {
	for _, rule := range Rules() {
		if slices.ContainsFunc(rule.Wordings, func(wording string) bool { return strings.Contains(message, wording) }) {
			found := violation.Violation{Source: violation.Kubelet, Rule: rule.ID, Message: message}
			if match := containerPattern.FindStringSubmatch(message); match != nil {
				found.Containers = []string{match[1]}
			}
			return []violation.Violation{found}
		}
	}
	return nil
}
