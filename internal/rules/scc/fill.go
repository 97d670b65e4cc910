package scc

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// fill sets the SCC's default for every field that the pod leaves unset.
func (a attempt) fill() {
	context := a.podContext()
	if context.SupplementalGroups == nil && a.SupplementalGroups.Type == MustRunAs {
		context.SupplementalGroups = []int64{a.SupplementalGroups.Ranges[0].Min}
	}
	if context.FSGroup == nil && a.FSGroup.Type == MustRunAs {
		context.FSGroup = new(a.FSGroup.Ranges[0].Min)
	}
	if context.SELinuxOptions == nil && a.SELinuxContext.Type == MustRunAs {
		context.SELinuxOptions = a.SELinuxContext.SELinuxOptions.DeepCopy()
	}
	if profile := cmp.Or(append([]string{a.podProfile()}, a.namedProfiles()...)...); profile != "" {
		metav1.SetMetaDataAnnotation(&a.pod.ObjectMeta, podSeccompKey, profile)
		if a.since(13) {
			context.SeccompProfile = ProfileField(profile)
		}
	}
	a.pod.Spec.SecurityContext = ifChanged(a.pod.Spec.SecurityContext, context)
	for _, c := range a.containers() {
		c.SecurityContext = ifChanged(c.SecurityContext, a.filled(c))
	}
}

// ifChanged returns after, but keeps a nil context nil if after is empty. An empty one would count as a change to the pod.
func ifChanged[T any](before *T, after T) *T {
	if before == nil && reflect.ValueOf(after).IsZero() {
		return nil
	}
	return &after
}

func (a attempt) filled(c container) corev1.SecurityContext {
	context := *cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	effective := a.effective(c)
	if effective.RunAsUser == nil {
		context.RunAsUser = a.RunAsUser.chosen()
	}
	user := cmp.Or(effective.RunAsUser, context.RunAsUser)
	isNonRoot := user == nil && a.RunAsUser.Type == MustRunAsNonRoot || user != nil && *user > 0 && a.since(11)
	if isNonRoot && effective.RunAsNonRoot == nil {
		context.RunAsNonRoot = new(true)
	}
	context.Capabilities = a.filledCapabilities(context.Capabilities)
	if a.ReadOnlyRootFilesystem && context.ReadOnlyRootFilesystem == nil {
		context.ReadOnlyRootFilesystem = new(true)
	}
	if profile, annotated := a.pod.Annotations[containerSeccompKey+c.Name]; annotated && a.since(13) {
		context.SeccompProfile = ProfileField(profile)
	}
	context.AllowPrivilegeEscalation = cmp.Or(context.AllowPrivilegeEscalation, a.defaultEscalation(context))
	return context
}

func (s UserStrategy) chosen() *int64 {
	switch s.Type {
	case MustRunAs:
		return new(*s.UID)
	case MustRunAsRange:
		return new(*s.UIDRangeMin)
	default:
		return nil
	}
}

func (a attempt) defaultEscalation(context corev1.SecurityContext) *bool {
	// The API server refuses false for either of these.
	escalates := isTrue(context.Privileged) || context.Capabilities != nil && slices.Contains(context.Capabilities.Add, "CAP_SYS_ADMIN")
	switch {
	case a.DefaultAllowPrivilegeEscalation != nil && (!escalates || !a.since(6)):
		return new(*a.DefaultAllowPrivilegeEscalation)
	case !a.allowsEscalation():
		return new(false)
	default:
		return nil
	}
}

func (c Constraints) filledCapabilities(own *corev1.Capabilities) *corev1.Capabilities {
	asked := cmp.Or(own, &corev1.Capabilities{})
	add := slices.DeleteFunc(slices.Clone(c.DefaultAddCapabilities), func(one corev1.Capability) bool {
		return slices.Contains(asked.Drop, one) || slices.Contains(asked.Add, one)
	})
	drop := slices.DeleteFunc(slices.Clone(c.RequiredDropCapabilities), func(one corev1.Capability) bool { return slices.Contains(asked.Drop, one) })
	if len(add)+len(drop) == 0 {
		return own
	}
	return &corev1.Capabilities{Add: sorted.Set(asked.Add, add), Drop: sorted.Set(asked.Drop, drop)}
}
