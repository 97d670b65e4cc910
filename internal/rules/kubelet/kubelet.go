// Package kubelet reads the messages with which a kubelet refuses a pod or a container.
package kubelet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

// The kubelet's sentences. $1 and $2 stand for values.
const (
	RootImage    = "container has runAsNonRoot and image will run as root"
	RootUser     = "container's runAsUser breaks non-root policy"
	NamedUser    = namedUser + " ($1), cannot verify user is non-root"
	UnsafeSysctl = ForbiddenSysctl + `"$1" not $2`
	HostSysctl   = ForbiddenSysctl + `"$1" not allowed with host $2 enabled`
	NoAppArmor   = noAppArmor + ": AppArmor is not enabled on the host"
	// NoSeccomp is containerd's and Docker's, and NoLocalSeccomp is CRI-O's. The kubelet passes them on.
	NoSeccomp      = noSeccomp + noFile
	NoLocalSeccomp = noLocalSeccomp + noFile
)

// SeccompProfile is the rule for a profile that the node does not have.
const SeccompProfile = "seccompProfile"

// ForbiddenSysctl starts both sentences about a sysctl.
const ForbiddenSysctl = "forbidden sysctl: "

const (
	namedUser  = "container has runAsNonRoot and image has non-numeric user"
	noAppArmor = "Cannot enforce AppArmor"

	noSeccomp      = "cannot load seccomp profile"
	noLocalSeccomp = "unable to load local profile"
	noFile         = ` "$1": open $2: no such file or directory`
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
		Wordings: []string{RootImage, RootUser},
		Meaning:  "The pod says runAsNonRoot, and the container would run as root, so the kubelet does not start it.",
		Remedy:   remedy.RunAsNonRootUser(),
	}, {
		ID:       "nonNumericUser",
		Wordings: []string{namedUser},
		Meaning:  "The pod says runAsNonRoot, and the image's USER is a name, so the kubelet cannot tell that it is not root.",
		Remedy:   remedy.RunAsNonRootUser(),
	}, {
		ID:       "sysctlForbidden",
		Wordings: []string{ForbiddenSysctl},
		Meaning:  "The kubelet refuses a sysctl that is unsafe and not on its list, or that would change the node.",
		Remedy:   remedy.SetNoRefusedSysctl(),
	}, {
		ID:       "appArmor",
		Wordings: []string{noAppArmor},
		Meaning:  "The pod asks for an AppArmor profile, and the node cannot enforce it.",
		Remedy:   remedy.NameNoAppArmor(),
	}, {
		ID:       SeccompProfile,
		Wordings: []string{noSeccomp, noLocalSeccomp},
		Meaning:  "The pod names a seccomp profile that must be a file on the node, and the node lacks it or cannot read it.",
		Remedy:   remedy.UseNoLocalSeccomp(),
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
