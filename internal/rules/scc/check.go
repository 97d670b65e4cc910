package scc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
)

// check returns what the SCC does not allow of a pod that it has filled in.
func (a attempt) check() []fault {
	context := a.podContext()
	path := "provider " + a.Name + ": .spec.securityContext."
	groupsPath := path
	if !a.since(6) {
		groupsPath = ""
	}
	var fsGroups []int64
	if context.FSGroup != nil {
		fsGroups = []int64{*context.FSGroup}
	}
	faults := slices.Concat(
		a.checkGroups(a.FSGroup, groupsPath+"fsGroup", fsGroups),
		a.checkGroups(a.SupplementalGroups, groupsPath+"supplementalGroups", context.SupplementalGroups),
		a.checkSeccomp(podSeccompKey, a.podProfile()),
		a.checkSELinux(path, context.SELinuxOptions),
		a.checkHostNetwork(path), a.checkHostProcesses(path), a.checkHostUsers(path),
		a.checkSysctls(context.Sysctls), a.checkVolumes(path),
	)
	for _, c := range a.containers() {
		faults = append(faults, a.checkContainer(c)...)
	}
	return faults
}

func (a attempt) checkGroups(strategy GroupStrategy, path string, groups []int64) (faults []fault) {
	if strategy.Type != MustRunAs {
		return nil
	}
	refuse := func(detail string) []fault {
		if a.since(21) {
			return []fault{fault(fmt.Sprintf("%s: Invalid value: %s: %s", path, strings.ReplaceAll(fmt.Sprint(groups), " ", ","), detail))}
		}
		return invalid(path, groups, detail)
	}
	if len(groups) == 0 {
		return refuse("unable to validate empty groups against required ranges")
	}
	for _, group := range groups {
		if !slices.ContainsFunc(strategy.Ranges, func(ids IDRange) bool { return ids.has(group) }) {
			faults = append(faults, refuse(fmt.Sprint(group, fielderror.GroupNotAllowed))...)
		}
	}
	return faults
}

func (a attempt) checkSELinux(path string, options *corev1.SELinuxOptions) (faults []fault) {
	if a.SELinuxContext.Type != MustRunAs {
		return nil
	}
	wanted := a.SELinuxContext.SELinuxOptions
	for _, part := range []struct{ name, is, must string }{
		{"level", options.Level, wanted.Level}, {"role", options.Role, wanted.Role}, {"type", options.Type, wanted.Type}, {"user", options.User, wanted.User},
	} {
		if part.is != part.must && (part.name != "level" || !sameLevel(part.is, part.must)) {
			faults = append(faults, invalid(path+"seLinuxOptions."+part.name, part.is, "must be "+part.must)...)
		}
	}
	return faults
}

// sameLevel ignores the order of the categories.
func sameLevel(a, b string) bool {
	parts := func(level string) []string {
		sensitivity, categories, _ := strings.Cut(level, ":")
		return append(slices.Sorted(strings.SplitSeq(categories, ",")), sensitivity)
	}
	return slices.Equal(parts(a), parts(b))
}

func (a attempt) checkHostNetwork(path string) []fault {
	return invalidIf(a.pod.Spec.HostNetwork && !a.AllowHostNetwork, path+"hostNetwork", fielderror.NoHostNetwork)
}

func (a attempt) checkHostProcesses(path string) []fault {
	return slices.Concat(
		invalidIf(a.pod.Spec.HostPID && !a.AllowHostPID, path+"hostPID", fielderror.NoHostPID),
		invalidIf(a.pod.Spec.HostIPC && !a.AllowHostIPC, path+"hostIPC", fielderror.NoHostIPC),
	)
}

func (a attempt) checkHostUsers(path string) []fault {
	const detail = "Host Users must be set to false"
	switch hostUsers := a.pod.Spec.HostUsers; {
	case a.UserNamespaceLevel != requireOwnUsers || !a.since(18):
		return nil
	case hostUsers != nil:
		return invalidIf(*hostUsers, path+"hostUsers", detail)
	case a.since(21):
		return []fault{fault(path + "hostUsers: Invalid value: null: " + detail)}
	default:
		return invalid(path+"hostUsers", "null", detail)
	}
}

func (a attempt) checkSysctls(sysctls []corev1.Sysctl) (faults []fault) {
	for i, sysctl := range sysctls {
		matches := func(pattern string) bool {
			prefix, isPrefix := strings.CutSuffix(pattern, anything)
			return pattern == sysctl.Name || isPrefix && strings.HasPrefix(sysctl.Name, prefix)
		}
		switch path := fmt.Sprintf("pod.spec.securityContext.sysctls[%d]", i); {
		case slices.ContainsFunc(a.ForbiddenSysctls, matches):
			faults = append(faults, forbidden(path, "sysctl "+strconv.Quote(sysctl.Name)+fielderror.NotAllowed)...)
		case !a.isSafeSysctl(sysctl.Name) && !slices.ContainsFunc(a.AllowedUnsafeSysctls, matches):
			faults = append(faults, forbidden(path, fielderror.UnsafeSysctl+strconv.Quote(sysctl.Name)+fielderror.NotAllowed)...)
		}
	}
	return faults
}

func (a attempt) isSafeSysctl(name string) bool {
	firstMinor, known := map[string]int{
		"kernel.shm_rmid_forced": 0, "net.ipv4.ip_local_port_range": 0, "net.ipv4.tcp_syncookies": 0,
		"net.ipv4.ping_group_range": 5, "net.ipv4.ip_unprivileged_port_start": 9,
		"net.ipv4.tcp_keepalive_time": 16, "net.ipv4.tcp_keepalive_intvl": 16, "net.ipv4.tcp_keepalive_probes": 16, "net.ipv4.tcp_fin_timeout": 16,
		"net.ipv4.ip_local_reserved_ports": 21, "net.ipv4.tcp_rmem": 21, "net.ipv4.tcp_wmem": 21,
	}[name]
	return known && (firstMinor == 0 || a.since(firstMinor))
}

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
		invalidIf(isTrue(context.Privileged) && !a.AllowPrivilegedContainer, path+"privileged", fielderror.NoPrivileged),
		a.checkCapabilities(capabilitiesPath, context.Capabilities),
		a.checkHostNetwork(path), a.checkHostPorts(path), a.checkHostProcesses(path),
	)
	if a.ReadOnlyRootFilesystem && !isTrue(context.ReadOnlyRootFilesystem) {
		faults = append(faults, invalid(path+"readOnlyRootFilesystem", false, "ReadOnlyRootFilesystem must be set to true")...)
	}
	return append(faults, invalidIf(isTrue(context.AllowPrivilegeEscalation) && !a.allowsEscalation(),
		path+"allowPrivilegeEscalation", fielderror.NoEscalation)...)
}

func (s UserStrategy) check(path string, context corev1.SecurityContext) []fault {
	switch user := context.RunAsUser; {
	case s.Type == MustRunAs && *user != *s.UID:
		return invalid(path+"runAsUser", *user, fmt.Sprint("must be: ", *s.UID))
	case s.Type == MustRunAsRange && !(IDRange{*s.UIDRangeMin, *s.UIDRangeMax}).has(*user):
		return invalid(path+"runAsUser", *user, fmt.Sprintf(fielderror.UserNotInRanges+"[%d, %d]", *s.UIDRangeMin, *s.UIDRangeMax))
	case s.Type == MustRunAsNonRoot && context.RunAsNonRoot != nil && !*context.RunAsNonRoot:
		return invalid(path+"runAsNonRoot", false, "must be true")
	case s.Type == MustRunAsNonRoot && user != nil && *user == 0:
		return invalid(path+"runAsUser", *user, fielderror.RootUser)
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
			faults = append(faults, invalid(path+"capabilities.add", string(added), fielderror.NoCapability)...)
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
				faults = append(faults, invalid(path+c.place+".hostPort", port.HostPort, fielderror.NoHostPorts)...)
			}
		}
	}
	return faults
}
