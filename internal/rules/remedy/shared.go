package remedy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// nonRootUser is the uid that distroless images have made usual.
const nonRootUser = 65532

// ForbidEscalation is for a container that may gain privileges.
func ForbidEscalation() Remedy {
	return Remedy{
		Summary:   "set allowPrivilegeEscalation to false",
		GivesAway: "sudo and file capabilities stop working",
		Apply:     InContainers(func(c *corev1.SecurityContext) { c.AllowPrivilegeEscalation = new(false) }),
	}
}

// StopBeingPrivileged is for a privileged container.
func StopBeingPrivileged() Remedy {
	return Remedy{
		Summary:   "stop being privileged",
		GivesAway: "the program loses the devices and capabilities that it asked for",
		Apply:     InContainers(func(c *corev1.SecurityContext) { c.Privileged = nil }),
	}
}

// AddNoRefusedCapability takes out the capabilities that the message names.
func AddNoRefusedCapability() Remedy {
	return Remedy{Summary: "add no refused capability", GivesAway: "the program loses capabilities that it asked for", Apply: addLess}
}

// RunAsNonRootUser is for a container that runs as root.
func RunAsNonRootUser() Remedy {
	return Remedy{Summary: fmt.Sprint("run as the uid ", nonRootUser), GivesAway: "a program that needs root will not run", Apply: runAsUser}
}

// NameNoAppArmor takes out the AppArmor profiles that were refused.
func NameNoAppArmor() Remedy {
	return Remedy{Summary: "name no AppArmor profile", GivesAway: "the pod gets the node's default, if it has one", Apply: nameNoAppArmor}
}

// NameNoSELinuxContext takes out seLinuxOptions.
func NameNoSELinuxContext() Remedy {
	return Remedy{Summary: "name no SELinux context", GivesAway: "the program is confined as other containers are", Apply: func(p Pod) {
		p.Context().SELinuxOptions = nil
		InContainers(func(c *corev1.SecurityContext) { c.SELinuxOptions = nil })(p)
	}}
}

// SetNoRefusedSysctl takes out the sysctls that the message names.
func SetNoRefusedSysctl() Remedy {
	return Remedy{Summary: "set no refused sysctl", GivesAway: "those keep the node's defaults", Apply: func(p Pod) {
		p.Context().Sysctls = slices.DeleteFunc(p.Context().Sysctls, func(sysctl corev1.Sysctl) bool { return p.isNamed(sysctl.Name) })
	}}
}

func addLess(p Pod) {
	for _, c := range p.Contexts() {
		if c.Capabilities != nil {
			c.Capabilities.Add = slices.DeleteFunc(c.Capabilities.Add, func(added corev1.Capability) bool { return p.isNamed(string(added)) })
		}
	}
}

func runAsUser(p Pod) {
	mend := func(user **int64, nonRoot **bool, isNeeded bool) {
		if *user != nil && **user == 0 || *user == nil && isNeeded {
			*user = new(int64(nonRootUser))
		}
		if *nonRoot != nil && !**nonRoot && p.Violation.Source == violation.PSP {
			*nonRoot = nil
		}
	}
	mend(&p.Context().RunAsUser, &p.Context().RunAsNonRoot, false)
	for _, c := range p.Contexts() {
		mend(&c.RunAsUser, &c.RunAsNonRoot, p.Violation.Source == violation.Kubelet && p.Context().RunAsUser == nil)
	}
}

func nameNoAppArmor(p Pod) {
	isRefused := func(profile *corev1.AppArmorProfile) bool {
		return profile != nil && (profile.Type == corev1.AppArmorProfileTypeUnconfined) == (p.Violation.Source == violation.PSA)
	}
	if isRefused(p.Context().AppArmorProfile) {
		p.Context().AppArmorProfile = nil
	}
	for _, c := range p.Contexts() {
		if isRefused(c.AppArmorProfile) {
			c.AppArmorProfile = nil
		}
	}
	maps.DeleteFunc(p.Annotations, func(key, value string) bool {
		return strings.HasPrefix(key, "container.apparmor.security.") && (value == "unconfined") == (p.Violation.Source == violation.PSA)
	})
}
