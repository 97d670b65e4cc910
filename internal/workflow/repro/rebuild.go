package repro

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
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
	namedSysctlPattern = regexp.MustCompile(`sysctl:? "([\w./-]+)"`)
	seccompFilePattern = regexp.MustCompile(`profile "[^"]*?/seccomp/(\w[\w./-]*)"`)
	contextPartPattern = regexp.MustCompile(`seLinuxOptions\.(level|role|type|user): Invalid value: "?([\w:,.]*\w)`)
	groupPattern       = regexp.MustCompile(`(\d+)` + fielderror.GroupNotAllowed)
	imageUserPattern   = regexp.MustCompile(`non-numeric user \((\w[\w.-]*)\)`)
)

// fieldPod is a pod that is being given the fields that an SCC or a PodSecurityPolicy refused.
type fieldPod struct {
	*specimen.Pod
	// stricter has the JSON fields to patch into the default policy, where that would allow what the message refused.
	stricter []string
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
		p.addUsers(values)
	case "fsGroup":
		context.FSGroup = &id
	case "supplementalGroups":
		context.SupplementalGroups = numbersIn(specimen.OrElse(specimen.Captures(groupPattern, fielderror.ErrorsAbout(one)...), "0"))
		if one.Source == violation.PSP {
			context.SupplementalGroups = []int64{0}
		}
	case "seLinuxOptions":
		context.SELinuxOptions = refusedContext(one)
	case "capabilities":
		p.AddCapabilities(first, specimen.OrElse(slices.DeleteFunc(values, func(name string) bool { return name != strings.ToUpper(name) }), "NET_ADMIN"))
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

// addUsers gives each uid but the first a container of its own.
func (p *fieldPod) addUsers(values []string) {
	for i, id := range numbersIn(values) {
		if i == len(p.Spec.Containers) {
			p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: fmt.Sprint("as-", id), Image: p.Spec.Containers[0].Image, SecurityContext: &corev1.SecurityContext{}})
		}
		if i > 0 {
			p.Spec.Containers[i].SecurityContext.RunAsUser = &id
		}
	}
}

func numbersIn(values []string) (numbers []int64) {
	for _, value := range values {
		if number, err := strconv.ParseInt(value, 0, 32); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func refusedContext(one violation.Violation) *corev1.SELinuxOptions {
	options := &corev1.SELinuxOptions{}
	parts := map[string]*string{"level": &options.Level, "role": &options.Role, "type": &options.Type, "user": &options.User}
	for _, match := range contextPartPattern.FindAllStringSubmatch(one.Message, -1) {
		*parts[match[1]] = match[2]
	}
	if *options == (corev1.SELinuxOptions{}) {
		options.Type = "spc_t"
	}
	return options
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
	case one.Rule == kubelet.SeccompProfile:
		file := specimen.OrElse(specimen.Captures(seccompFilePattern, one.Message), "absent.json")[0]
		context.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: &file}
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

// rebuilt is the smallest pod that gets a message, and the setting in which it does.
type rebuilt struct {
	Setting
	node Node
	// pod is nil if the node itself does not start. kind is set if only one kind of workload gets the message.
	pod        *specimen.Pod
	kind       string
	details    map[string][]string
	assumption string
	cure       *Cure
	// obstacle says why no pod could be made, and what it would take.
	obstacle string
}

func rebuild(message triage.Message, clues triage.Clues, policies []manifest.Object) (made rebuilt) {
	switch one := message.Violations[0]; one.Source {
	case violation.PSA:
		made.Setting, made.pod = forPodSecurity(message)
		made.details = map[string][]string{}
		for _, refused := range message.Violations {
			if message.Level != "" {
				made.details[refused.Rule] = []string{message.Level + ":" + message.Version}
			}
		}
	case violation.SCC:
		made = forSCC(message)
	case violation.PSP:
		made.Setting, made.pod = forPSP(message)
	case violation.Kubelet:
		made.Setting, made.pod = forKubelet(message)
	case violation.Runtime:
		made = forProgram(message)
	case violation.SELinux:
		made = forDenial(message)
	case violation.CIS:
		made = forHost(message, clues)
	case violation.Gatekeeper, violation.Kyverno, violation.VAP:
		made = forPolicy(message, policies)
	case violation.AppArmor:
		made.obstacle = "it needs a kernel with AppArmor and that profile loaded, which no cluster of gauntlet's has"
	default:
		made.obstacle = "it needs the webhook " + one.Rule + " itself; run gauntlet check with --provider existing on a cluster that has it"
	}
	return made
}

func newPod(message triage.Message) *specimen.Pod {
	return specimen.New(message.Violations, image.Toolbox("1000"))
}
