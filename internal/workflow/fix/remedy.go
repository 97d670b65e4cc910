package fix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// nonRootUser is the uid that distroless images have made usual.
const nonRootUser = 65532

// remedy is a change to a pod's security context, and what the program loses by it.
type remedy struct {
	summary, givesAway string
	apply              func(pod)
}

// pod is one that is being mended for a violation.
type pod struct {
	*corev1.PodTemplateSpec
	violation violation.Violation
}

func (p pod) context() *corev1.PodSecurityContext {
	if p.Spec.SecurityContext == nil {
		p.Spec.SecurityContext = &corev1.PodSecurityContext{}
	}
	return p.Spec.SecurityContext
}

// contexts returns those of the containers that the violation names, or else of all.
func (p pod) contexts() (found []*corev1.SecurityContext) {
	for _, containers := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range containers {
			if names := p.violation.Containers; len(names) == 0 || slices.Contains(names, containers[i].Name) {
				containers[i].SecurityContext = cmp.Or(containers[i].SecurityContext, &corev1.SecurityContext{})
				found = append(found, containers[i].SecurityContext)
			}
		}
	}
	return found
}

func inContainers(change func(*corev1.SecurityContext)) func(pod) {
	return func(p pod) {
		for _, context := range p.contexts() {
			change(context)
		}
	}
}

// isNamed reports whether the message has a value, in quotes or in a list.
func (p pod) isNamed(value string) bool {
	return slices.Contains(strings.FieldsFunc(p.violation.Message, func(char rune) bool { return strings.ContainsRune(`", ()`, char) }), value)
}

func remedyFor(one violation.Violation) (remedy, bool) {
	name := one.Name()
	if needsPolicy(one) {
		name = "policy/" + one.Rule
	}
	const mayNeedRoot = "a program that needs root will not run"
	switch name {
	case "psa/allowPrivilegeEscalation", "policy/allowPrivilegeEscalation":
		return remedy{"set allowPrivilegeEscalation to false", "sudo and file capabilities stop working", inContainers(func(c *corev1.SecurityContext) {
			c.AllowPrivilegeEscalation = new(false)
		})}, true
	case "psa/privileged", "policy/privileged":
		return remedy{"stop being privileged", "the program loses the devices and capabilities that it asked for", inContainers(func(c *corev1.SecurityContext) {
			c.Privileged = nil
		})}, true
	case "psa/capabilities_restricted":
		return remedy{"drop ALL capabilities", "the program can no longer use one, such as to change a file's owner", inContainers(dropAll)}, true
	case "psa/capabilities_baseline", "policy/capabilities":
		return remedy{"add no refused capability", "the program loses capabilities that it asked for", addLess}, true
	case "psa/runAsNonRoot":
		return remedy{"set runAsNonRoot", "the kubelet will refuse an image whose USER is root or a name", promiseNonRoot}, true
	case "psa/runAsUser", "kubelet/runAsNonRoot", "kubelet/nonNumericUser":
		return remedy{fmt.Sprint("run as the uid ", nonRootUser), mayNeedRoot, runAsUser}, true
	case "policy/runAsUser":
		if one.Source == violation.PSP {
			return remedy{fmt.Sprint("run as the uid ", nonRootUser), mayNeedRoot, runAsUser}, true
		}
		return remedy{"name no uid", "the program gets one from the namespace's range, and " + mayNeedRoot, nameNoUser}, true
	case "psa/seccompProfile_restricted", "psa/seccompProfile_baseline":
		return remedy{"use the seccomp profile RuntimeDefault", "system calls such as mount and unshare fail", confine}, true
	default:
		return removalFor(name)
	}
}

// removalFor returns the remedies that take out a setting.
func removalFor(name string) (remedy, bool) {
	switch name {
	case "policy/seccomp":
		return remedy{"name no seccomp profile", "the pod gets the policy's, which may be none", nameNoProfile}, true
	case "psa/appArmorProfile", "kubelet/appArmor":
		return remedy{"name no AppArmor profile", "the pod gets the node's default, if it has one", nameNoAppArmor}, true
	case "psa/seLinuxOptions", "policy/seLinuxOptions":
		return remedy{"name no SELinux context", "the program is confined as other containers are", func(p pod) {
			p.context().SELinuxOptions = nil
			inContainers(func(c *corev1.SecurityContext) { c.SELinuxOptions = nil })(p)
		}}, true
	case "psa/procMount", "psa/procMount_restricted":
		return remedy{"leave /proc masked", "containers cannot be nested", inContainers(func(c *corev1.SecurityContext) { c.ProcMount = nil })}, true
	case "psa/sysctls", "policy/sysctls", "kubelet/sysctlForbidden":
		return remedy{"set no refused sysctl", "those keep the node's defaults", func(p pod) {
			p.context().Sysctls = slices.DeleteFunc(p.context().Sysctls, func(sysctl corev1.Sysctl) bool { return p.isNamed(sysctl.Name) })
		}}, true
	case "policy/fsGroup":
		return remedy{"name no fsGroup", "volumes get a group that the policy chooses", func(p pod) { p.context().FSGroup = nil }}, true
	case "policy/supplementalGroups":
		return remedy{"name no supplemental group", "the program loses those groups' files", func(p pod) { p.context().SupplementalGroups = nil }}, true
	case "policy/readOnlyRootFilesystem":
		return remedy{"make the root file system read-only", "the program can write only to volumes", inContainers(func(c *corev1.SecurityContext) {
			c.ReadOnlyRootFilesystem = new(true)
		})}, true
	case "policy/hostUsers":
		// The SCC that asks for this is never a pod's only one.
		return remedy{apply: func(pod) {}}, true
	default:
		return remedy{}, false
	}
}

func dropAll(c *corev1.SecurityContext) {
	c.Capabilities = cmp.Or(c.Capabilities, &corev1.Capabilities{})
	if !slices.Contains(c.Capabilities.Drop, "ALL") {
		c.Capabilities.Drop = []corev1.Capability{"ALL"}
	}
	c.Capabilities.Add = slices.DeleteFunc(c.Capabilities.Add, func(added corev1.Capability) bool { return added != "NET_BIND_SERVICE" })
}

func addLess(p pod) {
	for _, c := range p.contexts() {
		if c.Capabilities != nil {
			c.Capabilities.Add = slices.DeleteFunc(c.Capabilities.Add, func(added corev1.Capability) bool { return p.isNamed(string(added)) })
		}
	}
}

func promiseNonRoot(p pod) {
	p.context().RunAsNonRoot = new(true)
	for _, c := range p.contexts() {
		if c.RunAsNonRoot != nil {
			c.RunAsNonRoot = new(true)
		}
	}
}

func runAsUser(p pod) {
	mend := func(user **int64, nonRoot **bool, isNeeded bool) {
		if *user != nil && **user == 0 || *user == nil && isNeeded {
			*user = new(int64(nonRootUser))
		}
		if *nonRoot != nil && !**nonRoot && p.violation.Source == violation.PSP {
			*nonRoot = nil
		}
	}
	mend(&p.context().RunAsUser, &p.context().RunAsNonRoot, false)
	for _, c := range p.contexts() {
		mend(&c.RunAsUser, &c.RunAsNonRoot, p.violation.Source == violation.Kubelet && p.context().RunAsUser == nil)
	}
}

func nameNoUser(p pod) {
	p.context().RunAsUser = nil
	for _, c := range p.contexts() {
		c.RunAsUser = nil
	}
}

func confine(p pod) {
	isUnconfined := func(profile *corev1.SeccompProfile) bool {
		return profile != nil && profile.Type == corev1.SeccompProfileTypeUnconfined
	}
	byDefault := &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	if own := p.context().SeccompProfile; isUnconfined(own) || own == nil && p.violation.IsRestrictedOnly() {
		p.context().SeccompProfile = byDefault
	}
	for _, c := range p.contexts() {
		if isUnconfined(c.SeccompProfile) {
			c.SeccompProfile = byDefault
		}
	}
	// An annotation must agree with its field.
	maps.DeleteFunc(p.Annotations, func(key, value string) bool {
		return strings.Contains(key, "seccomp.security.") && value == "unconfined"
	})
}

func nameNoProfile(p pod) {
	p.context().SeccompProfile = nil
	inContainers(func(c *corev1.SecurityContext) { c.SeccompProfile = nil })(p)
	maps.DeleteFunc(p.Annotations, func(key, _ string) bool { return strings.Contains(key, "seccomp.security.") })
}

func nameNoAppArmor(p pod) {
	isRefused := func(profile *corev1.AppArmorProfile) bool {
		return profile != nil && (profile.Type == corev1.AppArmorProfileTypeUnconfined) == (p.violation.Source == violation.PSA)
	}
	if isRefused(p.context().AppArmorProfile) {
		p.context().AppArmorProfile = nil
	}
	for _, c := range p.contexts() {
		if isRefused(c.AppArmorProfile) {
			c.AppArmorProfile = nil
		}
	}
	maps.DeleteFunc(p.Annotations, func(key, value string) bool {
		return strings.HasPrefix(key, "container.apparmor.security.") && (value == "unconfined") == (p.violation.Source == violation.PSA)
	})
}
