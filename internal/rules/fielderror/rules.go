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
}

// Rules lists the rules of the source SCC or PSP.
func Rules(source violation.Source) []Rule {
	return []Rule{
		{"runAsUser", "the uid that the pod runs as", remedyForUser(source)},
		{"fsGroup", "the pod's fsGroup", remedy.Remedy{
			Summary: "name no fsGroup", GivesAway: "volumes get a group that the policy chooses",
			Apply: func(p remedy.Pod) { p.Context().FSGroup = nil },
		}},
		{"supplementalGroups", "the pod's supplemental groups", remedy.Remedy{
			Summary: "name no supplemental group", GivesAway: "the program loses those groups' files",
			Apply: func(p remedy.Pod) { p.Context().SupplementalGroups = nil },
		}},
		{"seLinuxOptions", "the pod's SELinux context", remedy.NameNoSELinuxContext()},
		{"seccomp", "the pod's seccomp profile", remedy.Remedy{
			Summary: "name no seccomp profile", GivesAway: "the pod gets the policy's, which may be none", Apply: nameNoProfile,
		}},
		{"capabilities", "a capability that the pod adds or keeps", remedy.AddNoRefusedCapability()},
		{ID: "volumes", Refused: "the type of one of the pod's volumes"},
		{ID: "hostNetwork", Refused: "the node's network"},
		{ID: "hostPID", Refused: "the node's processes"},
		{ID: "hostIPC", Refused: "the node's IPC"},
		// Only restricted-v3 requires this. A pod can always use another SCC as well, so nothing has to change.
		{"hostUsers", "a pod with no user namespace of its own", remedy.Remedy{Apply: func(remedy.Pod) {}}},
		{ID: "hostPort", Refused: "a port of the node"},
		{"privileged", "a privileged container", remedy.StopBeingPrivileged()},
		{"allowPrivilegeEscalation", "privilege escalation", remedy.ForbidEscalation()},
		{"readOnlyRootFilesystem", "a writable root file system", remedy.Remedy{
			Summary: "make the root file system read-only", GivesAway: "the program can write only to volumes",
			Apply: remedy.InContainers(func(c *corev1.SecurityContext) { c.ReadOnlyRootFilesystem = new(true) }),
		}},
		{"sysctls", "one of the pod's sysctls", remedy.SetNoRefusedSysctl()},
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
