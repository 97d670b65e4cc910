package repro

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// blameless returns a pod that the usual policies admit.
func blameless(name string) *specimen.Pod {
	p := specimen.New([]violation.Violation{{Containers: []string{name}}}, image.Toolbox("1000"))
	const id = 1000
	p.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}}
	limits := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	p.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: limits, Limits: limits}
	p.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		RunAsUser: new(int64(id)), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	return p
}

// breach is something that a policy may refuse. words recognise it in the policy's message, and cure says how to undo it.
type breach struct {
	words, cure string
	commit      func(p *specimen.Pod, c *corev1.Container)
}

func breaches() []breach {
	return []breach{
		{`escalat`, "set allowPrivilegeEscalation to false", func(_ *specimen.Pod, c *corev1.Container) { c.SecurityContext.AllowPrivilegeEscalation = new(true) }},
		{`privileged`, "stop being privileged", func(_ *specimen.Pod, c *corev1.Container) {
			c.SecurityContext.Privileged = new(true)
			c.SecurityContext.AllowPrivilegeEscalation = nil
		}},
		{`\bdrop`, "drop all capabilities", func(_ *specimen.Pod, c *corev1.Container) { c.SecurityContext.Capabilities.Drop = nil }},
		{`(?:disallowed|adding|add\w*) (?:any )?capabilit|capabilit\w*[ ./]add|added|non-default capabilit`, "add no capability", func(p *specimen.Pod, _ *corev1.Container) { p.AddCapabilities(nil, []string{"NET_ADMIN"}) }},
		{`seccomp`, "use the runtime's seccomp profile", func(_ *specimen.Pod, c *corev1.Container) {
			c.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeUnconfined}
		}},
		{`runAs(?:User|NonRoot)|non-?root|as root|disallowed user`, "run as a numeric user that is not root", func(p *specimen.Pod, c *corev1.Container) {
			p.Spec.SecurityContext.RunAsNonRoot = nil
			c.SecurityContext.RunAsUser = nil
		}},
		{`read.?only.?root|root file ?system`, "make the root file system read-only", func(_ *specimen.Pod, c *corev1.Container) { c.SecurityContext.ReadOnlyRootFilesystem = nil }},
		{`host.?(?:path|mount)`, "mount no host path", func(p *specimen.Pod, _ *corev1.Container) { p.AddVolume("host", "hostPath") }},
		{`host.?network`, "use the pod's own network", func(p *specimen.Pod, _ *corev1.Container) { p.Spec.HostNetwork = true }},
		{`host.?pid`, "use the pod's own processes", func(p *specimen.Pod, _ *corev1.Container) { p.Spec.HostPID = true }},
		{`host.?ipc`, "use the pod's own IPC", func(p *specimen.Pod, _ *corev1.Container) { p.Spec.HostIPC = true }},
		{`host.?port`, "use no host port", func(p *specimen.Pod, _ *corev1.Container) { p.AddHostPorts(nil, nil) }},
		{`sysctl`, "set no unsafe sysctl", func(p *specimen.Pod, _ *corev1.Container) { p.AddSysctls(nil) }},
		{`app.?armor`, "use the runtime's AppArmor profile", func(_ *specimen.Pod, c *corev1.Container) {
			c.SecurityContext.AppArmorProfile = &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
		}},
		{`selinux`, "name no SELinux type", func(_ *specimen.Pod, c *corev1.Container) {
			c.SecurityContext.SELinuxOptions = &corev1.SELinuxOptions{Type: "spc_t"}
		}},
		{`resource limits|(?:cpu|memory) (?:limit|request)(?:$|[^ ]| [^<])|requests and limits`, "give each container requests and limits", func(_ *specimen.Pod, c *corev1.Container) {
			c.Resources = corev1.ResourceRequirements{}
		}},
		{`limit <\w+> is higher`, "lower the limit", func(*specimen.Pod, *corev1.Container) {}},
		{`:latest'|latest.tag|tag.*latest`, "name a fixed tag of the image", func(_ *specimen.Pod, c *corev1.Container) { c.Image = image.Toolbox("latest") }},
	}
}

func (b breach) isIn(list []breach) bool {
	return slices.ContainsFunc(list, func(other breach) bool { return other.words == b.words })
}

func breachesIn(text string) []breach {
	if !hostFieldPattern.MatchString(text) {
		text = hostNamespacePattern.ReplaceAllString(text, "hostNetwork, hostPID, hostIPC")
	}
	return slices.DeleteFunc(breaches(), func(one breach) bool { return !regexp.MustCompile("(?i)" + one.words).MatchString(text) })
}

// narrowed returns the breaches that both lists have. If there are none, it returns the first list that is not empty.
func narrowed(first, second []breach) []breach {
	both := slices.DeleteFunc(slices.Clone(first), func(one breach) bool { return !one.isIn(second) })
	switch {
	case len(both) > 0:
		return both
	case len(first) > 0:
		return first
	default:
		return second
	}
}

// breachesBehind returns as few breaches as explain a message, since one more could make the policy refuse for another reason.
// The path that failed and the expression beside the message are more exact than its words, and the policy's name is the last resort.
func breachesBehind(one violation.Violation, policies []manifest.Object) (found []breach) {
	var said, fields, tests string
	for _, saying := range triage.Sayings(one) {
		said += saying.Text + "\n"
		fields += saying.Field + "\n"
	}
	for _, behind := range checksBehind(one, policies) {
		tests += behind.test + "\n"
	}
	found = narrowed(breachesIn(fields), narrowed(breachesIn(said), breachesIn(tests)))
	if len(found) == 0 {
		return breachesIn(one.Rule)
	}
	return found
}

// useNamedValues gives a pod the uid, the capabilities or the limit that a policy's message refuses, or takes away the profile that it misses.
func useNamedValues(p *specimen.Pod, text string) {
	container := &p.Spec.Containers[0]
	context := container.SecurityContext
	if ids := numbersIn(specimen.Captures(refusedUserPattern, text)); len(ids) > 0 {
		context.RunAsUser = &ids[0]
	}
	if lists := specimen.Captures(refusedCapabilitiesPattern, text); len(lists) > 0 {
		context.Capabilities.Add = nil
		p.AddCapabilities(nil, specimen.Captures(capabilityPattern, lists...))
	}
	for _, match := range refusedLimitPattern.FindAllStringSubmatch(text, -1) {
		if limit, err := resource.ParseQuantity(match[2]); err == nil && container.Resources.Limits != nil {
			container.Resources.Limits = container.Resources.Limits.DeepCopy()
			container.Resources.Limits[corev1.ResourceName(match[1])] = limit
		}
	}
	if strings.Contains(text, "no explicit profile found") {
		p.Spec.SecurityContext.SeccompProfile = nil
		context.SeccompProfile = nil
	}
}

var (
	hostFieldPattern           = regexp.MustCompile(`(?i)host.?(?:network|pid|ipc)`)
	hostNamespacePattern       = regexp.MustCompile(`(?i)host.?namespace`)
	refusedUserPattern         = regexp.MustCompile(`as disallowed user (\d+)\.`)
	refusedCapabilitiesPattern = regexp.MustCompile(`(?:must not include|values found:|, capabilities:) \[?((?:"?[A-Z_]{3,}\b"?,? ?)+)`)
	capabilityPattern          = regexp.MustCompile(`([A-Z_]+)`)
	refusedLimitPattern        = regexp.MustCompile(`(cpu|memory) limit <(\w+)> is higher`)
	namedContainerPattern      = regexp.MustCompile(`(?:[Cc]ontainer [<"]|container is not allowed: |^Container |\] Container )([a-z0-9](?:[a-z0-9-]{0,60}[a-z0-9])?)`)
)

// forPolicy returns a pod that does what the policy's message speaks of, and is otherwise beyond reproach.
func forPolicy(message triage.Message, policies []manifest.Object) rebuilt {
	for _, one := range message.Violations {
		if !slices.ContainsFunc(policies, func(policy manifest.Object) bool { return isNamedBy(policy, one) }) {
			return rebuilt{obstacle: "it needs the policy " + policyOf(one) + "; ask the reporter for the output of `" + exportCommand(one) + "`, and give it with --policy"}
		}
	}
	name := specimen.OrElse(specimen.Captures(namedContainerPattern, message.Text), "app")[0]
	made := rebuilt{Setting: Setting{Summary: "The reporter's policy", Profile: string(profile.Privileged), HasPolicies: true}, pod: blameless(name)}
	// Kyverno derives these rules for a pod's controller.
	if strings.Contains(message.Violations[0].Rule, "/autogen-") {
		made.kind = "Deployment"
	}
	var found []breach
	made.details = map[string][]string{}
	for _, one := range message.Violations {
		found = append(found, breachesBehind(one, policies)...)
		made.details[one.Rule] = phrasesIn(one, policies)
	}
	var cures []string
	for _, one := range breaches() {
		if one.isIn(found) {
			one.commit(made.pod, &made.pod.Spec.Containers[0])
			cures = append(cures, one.cure)
		}
	}
	useNamedValues(made.pod, message.Text)
	if len(cures) > 0 {
		made.cure = &Cure{Template: new(blameless(name).Finish()), Change: result.Change{
			Kind: result.SecurityContext, Summary: strings.Join(cures, "; "), GivesAway: "Nothing of the cluster's, but the program must do without what it gives up.",
		}}
	}
	return made
}

func policyOf(one violation.Violation) string {
	name, _, _ := strings.Cut(one.Rule, "/")
	return name
}

func exportCommand(one violation.Violation) string {
	return "kubectl get " + map[violation.Source]string{
		violation.Gatekeeper: "constrainttemplates,constraints",
		violation.Kyverno:    "kyverno --all-namespaces --field-selector metadata.name=" + policyOf(one),
		violation.VAP:        "validatingadmissionpolicies,validatingadmissionpolicybindings",
	}[one.Source] + " --output yaml"
}

// sourceOf returns the source that names an object in its refusals, or "" for an object that only supports others.
func sourceOf(policy manifest.Object) violation.Source {
	switch kind := policy.GroupKind(); {
	case kind.Group == "constraints.gatekeeper.sh":
		return violation.Gatekeeper
	case strings.HasSuffix(kind.Group, "kyverno.io") && strings.HasSuffix(kind.Kind, "Policy"):
		return violation.Kyverno
	case strings.HasPrefix(kind.Kind, vap.Kind):
		return violation.VAP
	default:
		return ""
	}
}

func isNamedBy(policy manifest.Object, one violation.Violation) bool {
	bound, _, _ := unstructured.NestedString(policy.Body.Object, "spec", "policyName")
	return sourceOf(policy) == one.Source && cmp.Or(bound, policy.Body.GetName()) == policyOf(one)
}

// namedPolicies leaves out the policies that the report does not name, since a made-up pod could break those too.
func namedPolicies(policies []manifest.Object, reported []violation.Violation) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(policies), func(policy manifest.Object) bool {
		return sourceOf(policy) != "" && !slices.ContainsFunc(reported, func(one violation.Violation) bool { return isNamedBy(policy, one) })
	})
}
