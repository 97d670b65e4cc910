// Package remedy has the changes to a security context that the rules of several sources share.
package remedy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
)

// Remedy is a change to a pod's security context, and what the program loses by it.
type Remedy struct {
	Summary, GivesAway string
	Apply              func(Pod)
}

// ChangesTo returns the fields of a template that the remedy changes.
func (r Remedy) ChangesTo(template corev1.PodTemplateSpec, v violation.Violation) []fieldpath.Change {
	mended := template.DeepCopy()
	r.Apply(Pod{PodTemplateSpec: mended, Violation: v})
	return fieldpath.Diff(Fields(template), Fields(*mended))
}

// Fields returns a template as it is in JSON.
func Fields(template corev1.PodTemplateSpec) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&template) // a built-in type always converts
	// Without these, the removal of the last annotation would look like that of all.
	if template.Annotations == nil {
		fieldpath.Path{"metadata", "annotations"}.Set(fields, map[string]any{})
	}
	return fields
}

// Pod is a pod that a remedy changes, and the violation that it is changed for.
type Pod struct {
	*corev1.PodTemplateSpec
	Violation violation.Violation
}

// Context returns the pod's security context, which it adds if there is none.
func (p Pod) Context() *corev1.PodSecurityContext {
	if p.Spec.SecurityContext == nil {
		p.Spec.SecurityContext = &corev1.PodSecurityContext{}
	}
	return p.Spec.SecurityContext
}

// Contexts returns the security contexts of the containers that the violation names, or else of all. It adds those that are missing.
func (p Pod) Contexts() (found []*corev1.SecurityContext) {
	for container := range podspec.Containers(&p.Spec) {
		if names := p.Violation.Containers; len(names) == 0 || slices.Contains(names, container.Name) {
			container.SecurityContext = cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
			found = append(found, container.SecurityContext)
		}
	}
	return found
}

// InContainers makes a change to the containers that the violation names, or else to all.
func InContainers(change func(*corev1.SecurityContext)) func(Pod) {
	return func(p Pod) {
		for _, context := range p.Contexts() {
			change(context)
		}
	}
}

// isNamed reports whether the message has a value, in quotes or in a list.
func (p Pod) isNamed(value string) bool {
	return slices.Contains(strings.FieldsFunc(p.Violation.Message, func(char rune) bool { return strings.ContainsRune(`", ()`, char) }), value)
}

// nonRootUser is the uid of the user "nonroot" in distroless images.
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
	return Remedy{Summary: "add no refused capability", GivesAway: "the program loses capabilities that it asked for", Apply: removeAddedCapabilities}
}

// RunAsNonRootUser is for a container that runs as root.
func RunAsNonRootUser() Remedy {
	return Remedy{Summary: fmt.Sprint("run as the uid ", nonRootUser), GivesAway: "a program that needs root will not run", Apply: runAsUser}
}

// ReadOnlyRoot is for a container that may write to its root file system.
func ReadOnlyRoot() Remedy {
	return Remedy{
		Summary: "make the root file system read-only", GivesAway: "the program can write only to volumes",
		Apply: InContainers(func(c *corev1.SecurityContext) { c.ReadOnlyRootFilesystem = new(true) }),
	}
}

// NameNoAppArmor takes out the AppArmor profiles that were refused.
func NameNoAppArmor() Remedy {
	return Remedy{Summary: "name no AppArmor profile", GivesAway: "the pod gets the node's default, if it has one", Apply: nameNoAppArmor}
}

// UseNoLocalSeccomp puts the runtime's seccomp profile in the place of a file on the node.
func UseNoLocalSeccomp() Remedy {
	replace := func(profile *corev1.SeccompProfile) {
		if profile != nil && profile.Type == corev1.SeccompProfileTypeLocalhost {
			*profile = corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
		}
	}
	return Remedy{Summary: "use the runtime's seccomp profile", GivesAway: "the calls that its own profile allowed or forbade follow the runtime's", Apply: func(p Pod) {
		replace(p.Context().SeccompProfile)
		InContainers(func(c *corev1.SecurityContext) { replace(c.SeccompProfile) })(p)
	}}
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

func removeAddedCapabilities(p Pod) {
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
