// Package scc is a model of OpenShift's admission by SecurityContextConstraints, release by release.
package scc

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/json"
)

// The API of SCCs.
const (
	Group    = "security.openshift.io"
	Kind     = "SecurityContextConstraints"
	Resource = "securitycontextconstraints"
)

// Constraints is one SecurityContextConstraints object.
type Constraints struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Priority *int32   `json:"priority"`
	Users    []string `json:"users,omitempty"`
	Groups   []string `json:"groups,omitempty"`

	AllowPrivilegedContainer bool `json:"allowPrivilegedContainer"`
	AllowHostDirVolumePlugin bool `json:"allowHostDirVolumePlugin"`
	AllowHostIPC             bool `json:"allowHostIPC"`
	AllowHostNetwork         bool `json:"allowHostNetwork"`
	AllowHostPID             bool `json:"allowHostPID"`
	AllowHostPorts           bool `json:"allowHostPorts"`
	ReadOnlyRootFilesystem   bool `json:"readOnlyRootFilesystem"`
	// AllowPrivilegeEscalation is true when nil.
	AllowPrivilegeEscalation        *bool  `json:"allowPrivilegeEscalation,omitempty"`
	DefaultAllowPrivilegeEscalation *bool  `json:"defaultAllowPrivilegeEscalation,omitempty"`
	UserNamespaceLevel              string `json:"userNamespaceLevel,omitempty"`

	AllowedCapabilities      []corev1.Capability `json:"allowedCapabilities"`
	DefaultAddCapabilities   []corev1.Capability `json:"defaultAddCapabilities"`
	RequiredDropCapabilities []corev1.Capability `json:"requiredDropCapabilities"`

	RunAsUser          UserStrategy    `json:"runAsUser"`
	SELinuxContext     SELinuxStrategy `json:"seLinuxContext"`
	FSGroup            GroupStrategy   `json:"fsGroup"`
	SupplementalGroups GroupStrategy   `json:"supplementalGroups"`

	// Volumes allows every type when nil. AllowHostDirVolumePlugin alone decides on hostPath.
	Volumes              []string     `json:"volumes"`
	AllowedFlexVolumes   []FlexVolume `json:"allowedFlexVolumes,omitempty"`
	SeccompProfiles      []string     `json:"seccompProfiles,omitempty"`
	AllowedUnsafeSysctls []string     `json:"allowedUnsafeSysctls,omitempty"`
	ForbiddenSysctls     []string     `json:"forbiddenSysctls,omitempty"`
}

// Strategy says how an identity is chosen and checked.
type Strategy string

// The strategies. Only users have the last two.
const (
	RunAsAny         Strategy = "RunAsAny"
	MustRunAs        Strategy = "MustRunAs"
	MustRunAsRange   Strategy = "MustRunAsRange"
	MustRunAsNonRoot Strategy = "MustRunAsNonRoot"
)

const (
	anything            = "*"
	requireOwnUsers     = "RequirePodLevel"
	allowHostUsers      = "AllowHostLevel"
	hostPathVolume      = "hostPath"
	runtimeDefault      = "runtime/default"
	olderRuntimeDefault = "docker/default"
)

// UserStrategy takes the namespace's range if it has none of its own.
type UserStrategy struct {
	Type        Strategy `json:"type"`
	UID         *int64   `json:"uid,omitempty"`
	UIDRangeMin *int64   `json:"uidRangeMin,omitempty"`
	UIDRangeMax *int64   `json:"uidRangeMax,omitempty"`
}

// SELinuxStrategy takes the namespace's level if it has none of its own.
type SELinuxStrategy struct {
	Type           Strategy               `json:"type"`
	SELinuxOptions *corev1.SELinuxOptions `json:"seLinuxOptions,omitempty"`
}

// GroupStrategy takes the namespace's ranges if it has none of its own. With no type, it is RunAsAny.
type GroupStrategy struct {
	Type   Strategy  `json:"type,omitempty"`
	Ranges []IDRange `json:"ranges,omitempty"`
}

// IDRange includes both of its ends.
type IDRange struct {
	Min int64 `json:"min"`
	Max int64 `json:"max"`
}

func (r IDRange) has(id int64) bool {
	return id >= r.Min && id <= r.Max
}

// FlexVolume names a driver that may be used.
type FlexVolume struct {
	Driver string `json:"driver"`
}

// Parse reads an SCC from JSON. The error names each field that is unknown or wrong.
func Parse(data []byte) (Constraints, error) {
	var c Constraints
	unknown, err := json.UnmarshalStrict(data, &c)
	if err != nil {
		return c, err
	}
	return c, errors.Join(append(unknown, c.validate().ToAggregate())...)
}

func (c Constraints) allowsEscalation() bool {
	return c.AllowPrivilegeEscalation == nil || *c.AllowPrivilegeEscalation
}

func (c Constraints) allowsVolume(kind string) bool {
	if kind == hostPathVolume {
		return c.AllowHostDirVolumePlugin
	}
	return c.Volumes == nil || slices.Contains(c.Volumes, anything) || slices.Contains(c.Volumes, kind)
}

// withRanges returns the constraints with the namespace's ids and level filled in where they have none of their own.
func (c Constraints) withRanges(namespace Ranges) Constraints {
	if c.RunAsUser.Type == MustRunAsRange && c.RunAsUser.UIDRangeMin == nil {
		c.RunAsUser.UIDRangeMin = &namespace.Users.Min
		c.RunAsUser.UIDRangeMax = &namespace.Users.Max
	}
	if c.SELinuxContext.Type == MustRunAs {
		options := *cmp.Or(c.SELinuxContext.SELinuxOptions, &corev1.SELinuxOptions{})
		options.Level = cmp.Or(options.Level, namespace.Level)
		c.SELinuxContext.SELinuxOptions = &options
	}
	if len(c.FSGroup.Ranges) == 0 {
		first := namespace.Groups[0].Min
		c.FSGroup.Ranges = []IDRange{{first, first}}
	}
	if len(c.SupplementalGroups.Ranges) == 0 {
		c.SupplementalGroups.Ranges = namespace.Groups
	}
	return c
}
