package scc

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validate also refuses what OpenShift accepts and then fails every pod over, such as MustRunAs with no uid.
func (c Constraints) validate() field.ErrorList {
	faults := slices.Concat(
		c.RunAsUser.validate(field.NewPath("runAsUser")),
		oneOf(field.NewPath("seLinuxContext", "type"), c.SELinuxContext.Type, MustRunAs, RunAsAny),
		c.FSGroup.validate(field.NewPath("fsGroup")),
		c.SupplementalGroups.validate(field.NewPath("supplementalGroups")),
		c.validateCapabilities(), c.validateVolumes(), c.validateSysctls(),
	)
	for i, name := range c.SeccompProfiles {
		if name != anything && name != "" && ProfileField(name) == nil {
			faults = append(faults, field.NotSupported(field.NewPath("seccompProfiles").Index(i), name, []string{runtimeDefault, "unconfined", "localhost/FILE", anything}))
		}
	}
	if c.Priority != nil && *c.Priority < 0 {
		faults = append(faults, field.Invalid(field.NewPath("priority"), *c.Priority, "must not be negative"))
	}
	if c.DefaultAllowPrivilegeEscalation != nil && *c.DefaultAllowPrivilegeEscalation && !c.allowsEscalation() {
		faults = append(faults, field.Invalid(field.NewPath("defaultAllowPrivilegeEscalation"), true, "allowPrivilegeEscalation forbids it"))
	}
	if c.UserNamespaceLevel != "" {
		faults = append(faults, oneOf(field.NewPath("userNamespaceLevel"), c.UserNamespaceLevel, allowHostUsers, requireOwnUsers)...)
	}
	return faults
}

func oneOf[S ~string](path *field.Path, value S, valid ...S) field.ErrorList {
	if slices.Contains(valid, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, string(value), valid)}
}

func (s UserStrategy) validate(path *field.Path) field.ErrorList {
	faults := oneOf(path.Child("type"), s.Type, MustRunAs, MustRunAsRange, MustRunAsNonRoot, RunAsAny)
	switch {
	case s.Type == MustRunAs && s.UID == nil:
		return append(faults, field.Required(path.Child("uid"), "MustRunAs needs it"))
	case s.UID != nil && *s.UID < 0:
		return append(faults, field.Invalid(path.Child("uid"), *s.UID, "must not be negative"))
	case s.UIDRangeMin != nil && s.UIDRangeMax != nil:
		return append(faults, IDRange{*s.UIDRangeMin, *s.UIDRangeMax}.validate(path.Child("uidRangeMin"))...)
	case s.UIDRangeMin != nil:
		return append(faults, field.Required(path.Child("uidRangeMax"), "give both ends of the range, or neither"))
	case s.UIDRangeMax != nil:
		return append(faults, field.Required(path.Child("uidRangeMin"), "give both ends of the range, or neither"))
	default:
		return faults
	}
}

func (s GroupStrategy) validate(path *field.Path) field.ErrorList {
	var faults field.ErrorList
	if s.Type != "" {
		faults = oneOf(path.Child("type"), s.Type, MustRunAs, RunAsAny)
	}
	for i, ids := range s.Ranges {
		faults = append(faults, ids.validate(path.Child("ranges").Index(i).Child("min"))...)
	}
	return faults
}

func (r IDRange) validate(minPath *field.Path) field.ErrorList {
	if r.Min < 0 || r.Min > r.Max {
		return field.ErrorList{field.Invalid(minPath, r.Min, "must be from 0 to the range's maximum")}
	}
	return nil
}

func (c Constraints) validateCapabilities() field.ErrorList {
	var faults field.ErrorList
	check := func(name string, capabilities []corev1.Capability) {
		for i, capability := range capabilities {
			if slices.Contains(c.RequiredDropCapabilities, capability) {
				faults = append(faults, field.Invalid(field.NewPath(name).Index(i), capability, "it is in requiredDropCapabilities too"))
			}
		}
	}
	check("allowedCapabilities", c.AllowedCapabilities)
	check("defaultAddCapabilities", c.DefaultAddCapabilities)
	if slices.Contains(c.AllowedCapabilities, anything) && len(c.RequiredDropCapabilities) > 0 {
		faults = append(faults, field.Invalid(field.NewPath("requiredDropCapabilities"), c.RequiredDropCapabilities, "must be empty where * is allowed"))
	}
	return faults
}

func (c Constraints) validateVolumes() field.ErrorList {
	var faults field.ErrorList
	if slices.Contains(c.Volumes, "none") && len(c.Volumes) > 1 {
		faults = append(faults, field.Invalid(field.NewPath("volumes"), c.Volumes, "none must stand alone"))
	}
	for i, kind := range c.Volumes {
		faults = append(faults, oneOf(field.NewPath("volumes").Index(i), kind, append(volumeTypes(), anything, "none")...)...)
	}
	for i, volume := range c.AllowedFlexVolumes {
		if volume.Driver == "" {
			faults = append(faults, field.Required(field.NewPath("allowedFlexVolumes").Index(i).Child("driver"), ""))
		}
	}
	return faults
}

var sysctlGlobPattern = regexp.MustCompile(`^(?:[a-z0-9_-]+[./])*(?:[a-z0-9_-]*\*|[a-z0-9_-]+)$`)

func (c Constraints) validateSysctls() field.ErrorList {
	var faults field.ErrorList
	check := func(name string, patterns []string) {
		for i, pattern := range patterns {
			if !sysctlGlobPattern.MatchString(pattern) {
				faults = append(faults, field.Invalid(field.NewPath(name).Index(i), pattern, "must be a sysctl's name, or the start of one and *"))
			}
		}
	}
	check("allowedUnsafeSysctls", c.AllowedUnsafeSysctls)
	check("forbiddenSysctls", c.ForbiddenSysctls)
	return faults
}
