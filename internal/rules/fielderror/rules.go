package fielderror

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

// Rule is named after the field of a pod that an SCC or a PodSecurityPolicy refuses.
type Rule struct {
	ID string
	// Refused completes "The policy does not allow".
	Refused string
	// Remedy is zero where no change to a security context helps.
	Remedy remedy.Remedy
	// Offending is for a rule with no remedy. It takes the refused fields out of a pod, so that they can be named.
	Offending func(remedy.Pod)
}

// Rules lists the rules of the source SCC or PSP.
func Rules(source violation.Source) []Rule {
	return []Rule{
		{ID: "runAsUser", Refused: "the uid that the pod runs as", Remedy: remedyForUser(source)},
		{ID: "fsGroup", Refused: "the pod's fsGroup", Remedy: remedy.Remedy{
			Summary: "name no fsGroup", GivesAway: "volumes get a group that the policy chooses",
			Apply: func(p remedy.Pod) { p.Context().FSGroup = nil },
		}},
		{ID: "supplementalGroups", Refused: "the pod's supplemental groups", Remedy: remedy.Remedy{
			Summary: "name no supplemental group", GivesAway: "the program loses those groups' files",
			Apply: func(p remedy.Pod) { p.Context().SupplementalGroups = nil },
		}},
		{ID: "seLinuxOptions", Refused: "the pod's SELinux context", Remedy: remedy.NameNoSELinuxContext()},
		{ID: "seccomp", Refused: "the pod's seccomp profile", Remedy: remedy.Remedy{
			Summary: "name no seccomp profile", GivesAway: "the pod gets the policy's, which may be none", Apply: nameNoProfile,
		}},
		{ID: "capabilities", Refused: "a capability that the pod adds or keeps", Remedy: remedy.AddNoRefusedCapability()},
		{ID: "volumes", Refused: "the type of one of the pod's volumes", Offending: remedy.WithoutNamedVolumes},
		{ID: "hostNetwork", Refused: "the node's network", Offending: func(p remedy.Pod) { p.Spec.HostNetwork = false }},
		{ID: "hostPID", Refused: "the node's processes", Offending: func(p remedy.Pod) { p.Spec.HostPID = false }},
		{ID: "hostIPC", Refused: "the node's IPC", Offending: func(p remedy.Pod) { p.Spec.HostIPC = false }},
		// Only restricted-v3 requires this. A pod can always use another SCC as well, so nothing has to change.
		{ID: "hostUsers", Refused: "a pod with no user namespace of its own", Remedy: remedy.Remedy{Apply: func(remedy.Pod) {}}},
		{ID: "hostPort", Refused: "a port of the node", Offending: remedy.WithoutHostPorts},
		{ID: "privileged", Refused: "a privileged container", Remedy: remedy.StopBeingPrivileged()},
		{ID: "allowPrivilegeEscalation", Refused: "privilege escalation", Remedy: remedy.ForbidEscalation()},
		{ID: "readOnlyRootFilesystem", Refused: "a writable root file system", Remedy: remedy.ReadOnlyRoot()},
		{ID: "sysctls", Refused: "one of the pod's sysctls", Remedy: remedy.SetNoRefusedSysctl()},
	}
}

// Lookup returns a violation's rule, or the zero Rule.
func Lookup(v violation.Violation) Rule {
	for _, rule := range Rules(v.Source) {
		if rule.ID == v.Rule {
			return rule
		}
	}
	return Rule{}
}

// Explain says what a violation means. policy is "SCC" or "PodSecurityPolicy".
func Explain(policy string, v violation.Violation) string {
	if v.Rule == NoneUsable {
		return "Neither the pod's service account nor its creator may use any " + policy + "."
	}
	return "A usable " + policy + " does not allow " + Lookup(v).Refused + ", and no other admits the pod."
}

// remedyForUser removes the uid under an SCC, which fills one in. A PodSecurityPolicy does not, so there it sets one.
func remedyForUser(source violation.Source) remedy.Remedy {
	if source == violation.PSP {
		return remedy.RunAsNonRootUser()
	}
	return remedy.Remedy{
		Summary: "name no uid", GivesAway: "the program gets one from the namespace's range, and a program that needs root will not run", Apply: nameNoUser,
	}
}

func nameNoUser(p remedy.Pod) {
	p.Context().RunAsUser = nil
	for _, c := range p.Contexts() {
		c.RunAsUser = nil
	}
}

func nameNoProfile(p remedy.Pod) {
	p.Context().SeccompProfile = nil
	remedy.InContainers(func(c *corev1.SecurityContext) { c.SeccompProfile = nil })(p)
	maps.DeleteFunc(p.Annotations, func(key, _ string) bool { return strings.Contains(key, "seccomp.security.") })
}
