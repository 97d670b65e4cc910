package repro

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

var (
	valuePattern       = regexp.MustCompile(`Invalid value: (?:\[\]int64\{|\[|")?([\w.:,/-]*\w)`)
	rangePattern       = regexp.MustCompile(fielderror.UserNotInRanges + `\[(\d+, \d+)\]`)
	namedSysctlPattern = regexp.MustCompile(`sysctl:? "([\w./-]+)"`)
	imageUserPattern   = regexp.MustCompile(`non-numeric user \((\w[\w.-]*)\)`)
)

// fieldPod is a pod that is being given the fields that an SCC or a PodSecurityPolicy refused.
type fieldPod struct {
	*specimen.Pod
	// stricter has the JSON fields to patch into the default policy, where that would allow what the message refused.
	stricter []string
}

func forSCC(message triage.Message) (Setting, *specimen.Pod) {
	p := &fieldPod{Pod: newPod(message)}
	setting := Setting{Summary: "The SCC restricted", Profile: string(profile.OpenShift311), Kubernetes: "1.30"}
	policy := "restricted"
	switch {
	case message.Violations[0].Rule == fielderror.NoneUsable:
		setting.Summary = "With no SCC to use, OpenShift"
		p.stricter = []string{`"groups":[]`}
	case strings.Contains(message.Text, "hostUsers"):
		setting.Summary = "The SCCs of OpenShift 4.21"
		setting.Profile = string(profile.OpenShift4)
		setting.Kubernetes = "1.34"
		policy = "restricted-v2"
	case strings.Contains(message.Text, "-v2"):
		setting.Summary = "The SCC restricted-v2"
		setting.Profile = string(profile.OpenShift4)
		policy = "restricted-v2"
	}
	for _, one := range message.Violations {
		said := fielderror.ErrorsAbout(one)
		if ranges := specimen.Captures(rangePattern, said...); one.Rule == "runAsUser" && len(ranges) > 0 {
			setting.UIDRange = strings.Replace(slices.MaxFunc(ranges, func(a, b string) int { return cmp.Compare(len(a), len(b)) }), ", ", "-", 1)
		}
		p.setField(one, specimen.Captures(valuePattern, said...))
		switch {
		case one.Rule == "seccomp" && policy == "restricted":
			for _, name := range specimen.OrElse(one.Containers, p.Spec.Containers[0].Name) {
				metav1.SetMetaDataAnnotation(&p.ObjectMeta, "container.seccomp.security.alpha.kubernetes.io/"+name, "runtime/default")
			}
		case one.Rule == "seccomp":
			p.Change(one.Containers, func(c *corev1.SecurityContext) {
				c.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeUnconfined}
			})
		case one.Rule == "supplementalGroups":
			p.stricter = append(p.stricter, `"supplementalGroups":{"type":"MustRunAs"}`)
		case one.Rule == "allowPrivilegeEscalation" && policy == "restricted":
			p.stricter = append(p.stricter, `"allowPrivilegeEscalation":false`)
		}
	}
	if len(p.stricter) > 0 {
		setting.Policy = "SecurityContextConstraints/" + policy
		setting.Patch = "{" + strings.Join(p.stricter, ",") + "}"
	}
	return setting, p.Pod
}

// forPSP uses RKE2's policy, which allows less than most.
func forPSP(message triage.Message) (Setting, *specimen.Pod) {
	p := &fieldPod{Pod: newPod(message)}
	setting := Setting{Summary: "RKE2's PodSecurityPolicy", Profile: string(profile.RKE2CIS), Kubernetes: "1.24"}
	for _, one := range message.Violations {
		values := specimen.Captures(valuePattern, fielderror.ErrorsAbout(one)...)
		switch one.Rule {
		case fielderror.NoneUsable:
			setting.Summary = "With no PodSecurityPolicy to use, the cluster"
			setting.Policy = "ClusterRoleBinding/global-restricted-psp-rolebinding"
		case "runAsUser", "fsGroup", "supplementalGroups":
			values = nil
		case "seccomp":
			p.Spec.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
		case "seLinuxOptions":
			p.stricter = append(p.stricter, `"seLinux":{"rule":"MustRunAs","seLinuxOptions":{"level":"s0"}}`)
		}
		p.setField(one, values)
	}
	if len(p.stricter) > 0 {
		setting.Policy = "PodSecurityPolicy/global-restricted-psp"
		setting.Patch = `{"spec":{` + strings.Join(p.stricter, ",") + "}}"
	}
	return setting, p.Pod
}

// setField sets the field that a violation is about to the refused value. If the message has no id, it uses 0, which no policy allows.
func (p *fieldPod) setField(one violation.Violation, values []string) {
	context := p.Spec.SecurityContext
	first := []string{p.Spec.Containers[0].Name}
	id, _ := strconv.ParseInt(specimen.OrElse(values, "0")[0], 0, 32)
	switch one.Rule {
	case "runAsUser":
		context.RunAsUser = &id
	case "fsGroup":
		context.FSGroup = &id
	case "supplementalGroups":
		context.SupplementalGroups = []int64{id}
	case "seLinuxOptions":
		context.SELinuxOptions = &corev1.SELinuxOptions{Type: "spc_t"}
	case "capabilities":
		p.AddCapabilities(first, specimen.OrElse(slices.DeleteFunc(values, func(name string) bool { return name != strings.ToUpper(name) || name == "NET_BIND_SERVICE" }), "NET_ADMIN"))
	case "volumes":
		for _, kind := range specimen.OrElse(values, "hostPath") {
			p.AddVolume(cmp.Or(namePattern.FindString(strings.ToLower(kind)), "data"), kind)
		}
	case "hostNetwork":
		p.Spec.HostNetwork = true
	case "hostPID":
		p.Spec.HostPID = true
	case "hostIPC":
		p.Spec.HostIPC = true
	case "hostPort":
		p.AddHostPorts(first, values)
	case "privileged":
		p.Change(first, func(c *corev1.SecurityContext) { c.Privileged = new(true) })
	case "allowPrivilegeEscalation":
		p.Change(first, func(c *corev1.SecurityContext) { c.AllowPrivilegeEscalation = new(true) })
	case "readOnlyRootFilesystem":
		p.Change(first, func(c *corev1.SecurityContext) { c.ReadOnlyRootFilesystem = new(false) })
		p.stricter = append(p.stricter, `"readOnlyRootFilesystem":true`)
	case "sysctls":
		p.AddSysctls(specimen.Captures(namedSysctlPattern, one.Message))
	}
}

func forKubelet(message triage.Message) (Setting, *specimen.Pod) {
	p := newPod(message)
	one := message.Violations[0]
	context := p.Spec.SecurityContext
	container := &p.Spec.Containers[0]
	switch {
	case one.Rule == "sysctlForbidden":
		p.AddSysctls(specimen.Captures(namedSysctlPattern, one.Message))
	case one.Rule == "appArmor":
		context.AppArmorProfile = &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeRuntimeDefault}
	case one.Rule == "nonNumericUser":
		// The toolbox image for "root" has no USER at all, so it would get a different message.
		users := slices.DeleteFunc(specimen.Captures(imageUserPattern, one.Message), func(user string) bool { return user == "root" || user == "latest" })
		context.RunAsNonRoot = new(true)
		container.Image = image.Toolbox(specimen.OrElse(users, "nobody")[0])
	case strings.Contains(one.Message, kubelet.RootUser):
		context.RunAsNonRoot = new(true)
		context.RunAsUser = new(int64(0))
	default:
		context.RunAsNonRoot = new(true)
		container.Image = image.Toolbox("root")
	}
	return Setting{Summary: "The kubelet", Profile: string(profile.Privileged)}, p
}

// forPodSecurity uses the message's level. If it names none, it uses the lowest level that has all of the message's rules.
func forPodSecurity(message triage.Message) (Setting, *specimen.Pod) {
	level := cmp.Or(message.Level, string(profile.Baseline))
	if message.Level == "" && slices.ContainsFunc(message.Violations, psa.IsRestrictedOnly) {
		level = string(profile.Restricted)
	}
	pod := newPod(message)
	server := psa.Provoke(pod, message.Violations, level == string(profile.Restricted), message.Version)
	setting := Setting{Summary: "Pod Security at " + level, Profile: level, Kubernetes: server.Kubernetes, Gate: server.Gate}
	if message.Version != "" && message.Version != "latest" {
		setting.PinnedPolicy = level + ":" + message.Version
	}
	return setting, pod
}

// rebuild returns the smallest pod that gets a message, and the setting in which it does. It reports false for a source that it does not know.
func rebuild(message triage.Message) (Setting, corev1.PodTemplateSpec, bool) {
	var setting Setting
	var p *specimen.Pod
	switch message.Violations[0].Source {
	case violation.PSA:
		setting, p = forPodSecurity(message)
	case violation.SCC:
		setting, p = forSCC(message)
	case violation.PSP:
		setting, p = forPSP(message)
	case violation.Kubelet:
		setting, p = forKubelet(message)
	default:
		return Setting{}, corev1.PodTemplateSpec{}, false
	}
	return setting, p.Finish(), true
}

func newPod(message triage.Message) *specimen.Pod {
	return specimen.New(message.Violations, image.Toolbox("1000"))
}
