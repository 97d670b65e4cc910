package scc

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func (a attempt) checkContainer(c container) []fault {
	path := "spec." + c.place + ".securityContext."
	if a.since(10) {
		path = "provider " + a.Name + ": ." + c.place + "."
	}
	userPath := path
	capabilitiesPath := path
	if !a.since(6) {
		userPath = path + "securityContext."
		capabilitiesPath = ""
	}
	context := a.effective(c)
	faults := slices.Concat(
		a.RunAsUser.check(userPath, context),
		a.checkSELinux(path, context.SELinuxOptions),
		a.checkSeccomp(containerSeccompKey+c.Name, a.containerProfile(c)),
		invalidIf(isTrue(context.Privileged) && !a.AllowPrivilegedContainer, path+"privileged", "Privileged containers are not allowed"),
		a.checkCapabilities(capabilitiesPath, context.Capabilities),
		a.checkHostNetwork(path), a.checkHostPorts(path), a.checkHostProcesses(path),
	)
	if a.ReadOnlyRootFilesystem && !isTrue(context.ReadOnlyRootFilesystem) {
		faults = append(faults, invalid(path+"readOnlyRootFilesystem", false, "ReadOnlyRootFilesystem must be set to true")...)
	}
	return append(faults, invalidIf(isTrue(context.AllowPrivilegeEscalation) && !a.allowsEscalation(),
		path+"allowPrivilegeEscalation", "Allowing privilege escalation for containers is not allowed")...)
}

func (s UserStrategy) check(path string, context corev1.SecurityContext) []fault {
	switch user := context.RunAsUser; {
	case s.Type == MustRunAs && *user != *s.UID:
		return invalid(path+"runAsUser", *user, fmt.Sprint("must be: ", *s.UID))
	case s.Type == MustRunAsRange && !(IDRange{*s.UIDRangeMin, *s.UIDRangeMax}).has(*user):
		return invalid(path+"runAsUser", *user, fmt.Sprintf("must be in the ranges: [%d, %d]", *s.UIDRangeMin, *s.UIDRangeMax))
	case s.Type == MustRunAsNonRoot && context.RunAsNonRoot != nil && !*context.RunAsNonRoot:
		return invalid(path+"runAsNonRoot", false, "must be true")
	case s.Type == MustRunAsNonRoot && user != nil && *user == 0:
		return invalid(path+"runAsUser", *user, "running with the root UID is forbidden")
	default:
		return nil
	}
}

// checkCapabilities need not look at what is dropped, since filling in adds all that must be.
func (c Constraints) checkCapabilities(path string, capabilities *corev1.Capabilities) (faults []fault) {
	if capabilities == nil || slices.Contains(c.AllowedCapabilities, anything) {
		return nil
	}
	for _, added := range capabilities.Add {
		if !slices.Contains(c.AllowedCapabilities, added) && !slices.Contains(c.DefaultAddCapabilities, added) {
			faults = append(faults, invalid(path+"capabilities.add", string(added), "capability may not be added")...)
		}
	}
	return faults
}

// checkHostPorts lists every container's ports under each container, as OpenShift does.
func (a attempt) checkHostPorts(path string) (faults []fault) {
	all := a.containers()
	if !a.since(10) {
		firstRegular := slices.IndexFunc(all, func(c container) bool { return strings.HasPrefix(c.place, "containers") })
		all = slices.Concat(all[max(firstRegular, 0):], all[:max(firstRegular, 0)])
	}
	for _, c := range all {
		for _, port := range c.Ports {
			if port.HostPort > 0 && !a.AllowHostPorts {
				faults = append(faults, invalid(path+c.place+".hostPort", port.HostPort, "Host ports are not allowed to be used")...)
			}
		}
	}
	return faults
}
