package scc

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
			faults = append(faults, refuse(fmt.Sprintf("%d is not an allowed group", group))...)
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
	return invalidIf(a.pod.Spec.HostNetwork && !a.AllowHostNetwork, path+"hostNetwork", "Host network is not allowed to be used")
}

func (a attempt) checkHostProcesses(path string) []fault {
	return slices.Concat(
		invalidIf(a.pod.Spec.HostPID && !a.AllowHostPID, path+"hostPID", "Host PID is not allowed to be used"),
		invalidIf(a.pod.Spec.HostIPC && !a.AllowHostIPC, path+"hostIPC", "Host IPC is not allowed to be used"),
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
			faults = append(faults, forbidden(path, fmt.Sprintf("sysctl %q is not allowed", sysctl.Name))...)
		case !a.isSafeSysctl(sysctl.Name) && !slices.ContainsFunc(a.AllowedUnsafeSysctls, matches):
			faults = append(faults, forbidden(path, fmt.Sprintf("unsafe sysctl %q is not allowed", sysctl.Name))...)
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
