package scc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
)

// OpenShift names a profile as these annotations do, even in releases that read the seccompProfile fields.
const (
	podSeccompKey       = "seccomp.security.alpha.kubernetes.io/pod"
	containerSeccompKey = "container.seccomp.security.alpha.kubernetes.io/"
	localProfilePrefix  = "localhost/"
)

// profileName returns "" for a release that does not read the field.
func (a attempt) profileName(profile *corev1.SeccompProfile) string {
	switch {
	case profile == nil || !a.since(11):
		return ""
	case profile.Type == corev1.SeccompProfileTypeLocalhost:
		return localProfilePrefix + *cmp.Or(profile.LocalhostProfile, new(string))
	case profile.Type == corev1.SeccompProfileTypeUnconfined:
		return "unconfined"
	default:
		return runtimeDefault
	}
}

// ProfileField returns the field for a profile's name as an annotation has it, or nil if it is none.
func ProfileField(name string) *corev1.SeccompProfile {
	switch file, isLocal := strings.CutPrefix(name, localProfilePrefix); {
	case isLocal && file != "":
		return &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: &file}
	case name == "unconfined":
		return &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeUnconfined}
	case isRuntimeDefault(name):
		return &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	default:
		return nil
	}
}

func isRuntimeDefault(name string) bool {
	return name == runtimeDefault || name == olderRuntimeDefault
}

func (a attempt) podProfile() string {
	return cmp.Or(a.pod.Annotations[podSeccompKey], a.profileName(a.podContext().SeccompProfile))
}

func (a attempt) containerProfile(c container) string {
	return cmp.Or(a.profileName(a.effective(c).SeccompProfile), a.pod.Annotations[containerSeccompKey+c.Name], a.podProfile())
}

func (c Constraints) namedProfiles() []string {
	return slices.DeleteFunc(slices.Clone(c.SeccompProfiles), func(name string) bool { return name == anything })
}

func (a attempt) checkSeccomp(key, profile string) []fault {
	path := "pod.metadata.annotations." + key
	notAllowed := " is not a valid seccomp profile. Valid values are "
	if a.since(11) {
		path = "pod.metadata.annotations[" + key + "]"
		notAllowed = fielderror.SeccompNotAllowed
	}
	switch allowed := a.SeccompProfiles; {
	case len(allowed) == 0 && profile != "":
		return forbidden(path, fielderror.NoSeccomp)
	case len(allowed) == 0, slices.Contains(allowed, anything), slices.Contains(allowed, profile):
		return nil
	case a.since(11) && isRuntimeDefault(profile) && slices.ContainsFunc(allowed, isRuntimeDefault):
		return nil
	default:
		return forbidden(path, fmt.Sprint(profile, notAllowed, allowed))
	}
}
