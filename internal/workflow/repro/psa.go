package repro

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

var (
	quotedPattern = regexp.MustCompile(`"([^" ]+)"`)
	numberPattern = regexp.MustCompile(`\b(\d+)\b`)
	sysctlPattern = regexp.MustCompile(`\b([a-z]+(?:[./][\w-]+)+)`)
)

// psaPod breaks the checks of one message, and no other.
type psaPod struct {
	*pod
	broken map[string]violation.Violation
}

func forPodSecurity(message triage.Message) (Setting, *pod) {
	p := psaPod{pod: newPod(message), broken: map[string]violation.Violation{}}
	level := message.Level
	for _, one := range message.Violations {
		if p.broken[one.Rule] = one; level == "" && one.IsRestrictedOnly() {
			level = string(profile.Restricted)
		}
	}
	level = cmp.Or(level, string(profile.Baseline))
	for _, one := range message.Violations {
		p.breakCheck(one, violation.PSADetail(one))
	}
	if level == string(profile.Restricted) {
		p.meetOtherChecks()
	}
	setting := Setting{Summary: "Pod Security at " + level, Profile: level, Kubernetes: p.server(message.Version)}
	if message.Version != "" && message.Version != "latest" {
		setting.Pinned = level + ":" + message.Version
	}
	// The field needs a gate up to 1.32, and a user namespace from 1.30.
	if p.has("procMount") || p.has("procMount_restricted") {
		if p.Spec.HostNetwork || p.Spec.HostPID || p.Spec.HostIPC {
			setting.Kubernetes = min(setting.Kubernetes, "1.25")
		}
		if setting.Kubernetes < "1.33" {
			setting.Gate = "ProcMountType"
		} else {
			p.Spec.HostUsers = new(false)
		}
	}
	return setting, p.pod
}

func (p psaPod) has(rule string) bool {
	_, isBroken := p.broken[rule]
	return isBroken
}

// server returns the newest Kubernetes, up to the default, that can give the message.
func (p psaPod) server(version string) string {
	printsBoth := p.has("capabilities_baseline") && p.has("capabilities_restricted") || p.has("hostPathVolumes") && p.has("restrictedVolumes") ||
		p.has("seccompProfile_baseline") && p.has("seccompProfile_restricted")
	switch {
	case printsBoth:
		return "1.23"
	case p.has("procMount_restricted"):
		return "1.35"
	case version != "" && version != "latest":
		return release.DefaultKubernetes
	}
	server, said := release.DefaultKubernetes, violation.PSADetail(p.broken["sysctls"])+violation.PSADetail(p.broken["seLinuxOptions"])
	for _, allowedLater := range [][2]string{
		{"ip_local_reserved_ports", "1.25"}, {"tcp_keepalive_", "1.25"}, {"tcp_fin_timeout", "1.25"}, {"container_engine_t", "1.30"}, {"tcp_rmem", "1.30"}, {"tcp_wmem", "1.30"},
	} {
		if strings.Contains(said, allowedLater[0]) {
			server = min(server, allowedLater[1])
		}
	}
	return server
}

// set changes the pod, its containers or both, as the detail says who has the forbidden value.
func (p psaPod) set(one violation.Violation, detail string, inPod func(*corev1.PodSecurityContext), inContainer func(*corev1.SecurityContext)) {
	if len(one.Containers) == 0 || strings.HasPrefix(detail, "pod and") {
		inPod(p.Spec.SecurityContext)
	}
	if len(one.Containers) > 0 {
		p.change(one.Containers, inContainer)
	}
}

// valuesAfter returns the quoted values that follow some words of a detail.
func valuesAfter(detail, words string) []string {
	_, rest, _ := strings.Cut(detail, words)
	return captures(quotedPattern, rest)
}

// namesBefore returns the quoted names in the clause of a detail that has some words, up to those words.
func namesBefore(detail, words string) (names []string, hasClause bool) {
	for clause := range strings.SplitSeq(detail, "; ") {
		if subject, _, found := strings.Cut(clause, words); found {
			return captures(quotedPattern, subject), true
		}
	}
	return nil, false
}

func (p psaPod) breakCheck(one violation.Violation, detail string) {
	switch one.Rule {
	case "privileged":
		p.change(one.Containers, func(c *corev1.SecurityContext) { c.Privileged = new(true) })
	case "capabilities_baseline":
		p.addCapabilities(one.Containers, orElse(valuesAfter(detail, " must not include "), "NET_ADMIN"))
	case "capabilities_restricted":
		if names, adds := namesBefore(detail, " must not include "); adds {
			p.addCapabilities(names, orElse(valuesAfter(detail, " must not include "), "CHOWN"))
		}
	case "hostNamespaces":
		p.Spec.HostPID, p.Spec.HostIPC = strings.Contains(detail, "hostPID"), strings.Contains(detail, "hostIPC")
		p.Spec.HostNetwork = strings.Contains(detail, "hostNetwork") || !p.Spec.HostPID && !p.Spec.HostIPC
	case "hostPorts":
		_, numbers, _ := strings.Cut(detail, " hostPort")
		p.addHostPorts(one.Containers, captures(numberPattern, numbers))
	case "hostPathVolumes":
		for _, name := range orElse(captures(quotedPattern, detail), "host") {
			p.addVolume(name, "hostPath")
		}
	case "restrictedVolumes":
		p.addRestrictedVolumes(detail)
	case "sysctls":
		p.addSysctls(captures(sysctlPattern, detail))
	case "procMount", "procMount_restricted":
		p.change(one.Containers, func(c *corev1.SecurityContext) { c.ProcMount = new(corev1.UnmaskedProcMount) })
	case "hostProbesAndHostLifecycle":
		named, _ := p.containers(one.Containers)
		for _, container := range named {
			address := &corev1.TCPSocketAction{Host: orElse(valuesAfter(detail, " lifecycle host"), "localhost")[0], Port: intstr.FromInt32(defaultHostPort)}
			container.LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: address}}
		}
	default:
		p.breakSharedCheck(one, detail)
	}
}

// breakSharedCheck is for the fields that both a pod and a container have.
func (p psaPod) breakSharedCheck(one violation.Violation, detail string) {
	isExplicit := strings.Contains(detail, " must not set ")
	switch {
	case one.Rule == "runAsUser":
		p.set(one, detail, func(c *corev1.PodSecurityContext) { c.RunAsUser = new(int64(0)) }, func(c *corev1.SecurityContext) { c.RunAsUser = new(int64(0)) })
	case one.Rule == "runAsNonRoot" && isExplicit:
		p.set(one, detail, func(c *corev1.PodSecurityContext) { c.RunAsNonRoot = new(false) }, func(c *corev1.SecurityContext) { c.RunAsNonRoot = new(false) })
	case one.Rule == "seccompProfile_baseline", one.Rule == "seccompProfile_restricted" && isExplicit:
		unconfined := &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeUnconfined}
		p.set(one, detail, func(c *corev1.PodSecurityContext) { c.SeccompProfile = unconfined }, func(c *corev1.SecurityContext) { c.SeccompProfile = unconfined })
	case one.Rule == "seLinuxOptions":
		options := seLinuxOptionsIn(detail)
		p.set(one, detail, func(c *corev1.PodSecurityContext) { c.SELinuxOptions = options }, func(c *corev1.SecurityContext) { c.SELinuxOptions = options })
	case one.Rule == "windowsHostProcess":
		options := &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}
		p.set(one, detail, func(c *corev1.PodSecurityContext) { c.WindowsOptions = options }, func(c *corev1.SecurityContext) { c.WindowsOptions = options })
	case one.Rule == "appArmorProfile":
		unconfined := &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
		p.set(one, detail, func(c *corev1.PodSecurityContext) { c.AppArmorProfile = unconfined }, func(c *corev1.SecurityContext) { c.AppArmorProfile = unconfined })
	}
}

func seLinuxOptionsIn(detail string) *corev1.SELinuxOptions {
	options := &corev1.SELinuxOptions{}
	if strings.Contains(detail, "user may not") {
		options.User = "system_u"
	}
	if strings.Contains(detail, "role may not") {
		options.Role = "system_r"
	}
	if types := valuesAfter(detail, "seLinuxOptions: type"); len(types) > 0 || *options == (corev1.SELinuxOptions{}) {
		options.Type = orElse(types, "spc_t")[0]
	}
	return options
}

// addRestrictedVolumes cannot know which volume has which type, and gives each type to at least one.
func (p psaPod) addRestrictedVolumes(detail string) {
	subject, _, _ := strings.Cut(detail, " use")
	kinds := valuesAfter(detail, " restricted volume type")
	if hostPaths := violation.PSADetail(p.broken["hostPathVolumes"]); p.has("hostPathVolumes") {
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == "hostPath" })
		subject = cmp.Or(subject, hostPaths, `"host"`)
	}
	kinds = orElse(kinds, "nfs")
	for i, name := range orElse(captures(quotedPattern, subject), "data") {
		p.addVolume(name, kinds[i%len(kinds)])
	}
}

// meetOtherChecks sets what the level restricted demands, wherever the message does not say that it is missing.
func (p psaPod) meetOtherChecks() {
	p.meet("allowPrivilegeEscalation", nil, func(c *corev1.SecurityContext) {
		// The API server takes no pod that contradicts itself.
		if c.Privileged == nil {
			c.AllowPrivilegeEscalation = new(false)
		}
	})
	byDefault := &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	p.meet("seccompProfile_restricted",
		func(c *corev1.PodSecurityContext) { c.SeccompProfile = cmp.Or(c.SeccompProfile, byDefault) }, func(c *corev1.SecurityContext) { c.SeccompProfile = byDefault })
	p.meet("runAsNonRoot",
		func(c *corev1.PodSecurityContext) { c.RunAsNonRoot = cmp.Or(c.RunAsNonRoot, new(true)) }, func(c *corev1.SecurityContext) { c.RunAsNonRoot = new(true) })

	// Of the containers that this check names, some may only add too much.
	capabilities, isBroken := p.broken["capabilities_restricted"]
	keeping := capabilities.Containers
	if detail := violation.PSADetail(capabilities); strings.Contains(detail, " must not include ") {
		keeping, isBroken = namesBefore(detail, " must set ")
	}
	for _, container := range p.allBut(keeping, isBroken) {
		container.SecurityContext.Capabilities = cmp.Or(container.SecurityContext.Capabilities, &corev1.Capabilities{})
		container.SecurityContext.Capabilities.Drop = []corev1.Capability{"ALL"}
	}
}

// meet gives a value to the pod, if that can have it and nothing is to lack it, and otherwise to the containers that are not to.
func (p psaPod) meet(rule string, inPod func(*corev1.PodSecurityContext), inContainer func(*corev1.SecurityContext)) {
	one, isBroken := p.broken[rule]
	if inPod != nil && (!isBroken || strings.Contains(violation.PSADetail(one), " must not set ")) {
		inPod(p.Spec.SecurityContext)
		return
	}
	for _, container := range p.allBut(one.Containers, isBroken) {
		inContainer(container.SecurityContext)
	}
}

// allBut returns the containers that are to meet a check.
func (p psaPod) allBut(names []string, isBroken bool) []*corev1.Container {
	named, others := p.containers(names)
	if !isBroken {
		return slices.Concat(named, others)
	}
	return others
}
