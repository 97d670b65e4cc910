package psa_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
)

func upstreamRules() []string {
	var ids []string
	for _, check := range policy.DefaultChecks() {
		ids = append(ids, string(check.ID))
	}
	return ids
}

func TestRulesAreUpstreamsCheckIDs(t *testing.T) {
	NewWithT(t).Expect(psa.IDs()).To(ConsistOf(append(upstreamRules(), "cgroupOptions")))
}

// The module of 1.38 needs a newer Go, so its wording is written out.
func TestTheCheckThatIsNewIn138IsRead(t *testing.T) {
	const message = `pods "p" is forbidden: violates PodSecurity "restricted:latest": ` +
		`cgroupOptions (containers "a", "b" must not set securityContext.cgroupOptions.mountMode to "Writable")`
	NewWithT(t).Expect(rules.FromRefusal(message, release.V(1, 38, 0))).
		To(ConsistOf(And(HaveField("Rule", "cgroupOptions"), HaveField("Containers", ConsistOf("a", "b")))))
}

// checksReportingIDs are upstream's checks, changed to give their ID as the reason.
func checksReportingIDs() []policy.Check {
	checks := policy.DefaultChecks()
	for _, check := range checks {
		for i, version := range check.Versions {
			check.Versions[i].CheckPod = func(meta *metav1.ObjectMeta, spec *corev1.PodSpec) policy.CheckResult {
				outcome := version.CheckPod(meta, spec)
				outcome.ForbiddenReason = string(check.ID)
				return outcome
			}
		}
	}
	return checks
}

func TestParserAgreesWithUpstreamOnRandomPods(t *testing.T) {
	g := NewWithT(t)
	wording, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	g.Expect(err).NotTo(HaveOccurred())
	identity, err := policy.NewEvaluator(checksReportingIDs(), nil)
	g.Expect(err).NotTo(HaveOccurred())

	random := rand.New(rand.NewPCG(1, 2))
	seen := map[string]bool{}
	for range 3000 {
		pod := randomPod(random)
		level := api.LevelVersion{
			Level:   []api.Level{api.LevelBaseline, api.LevelRestricted}[random.IntN(2)],
			Version: api.MajorMinorVersion(1, random.IntN(38)),
		}
		refusal := policy.AggregateCheckResults(wording.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec))
		if refusal.Allowed {
			continue
		}
		message := fmt.Sprintf(`pods "p" is forbidden: violates PodSecurity %q: %s`, level, refusal.ForbiddenDetail())
		var want []violation.Violation
		for _, outcome := range identity.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec) {
			if !outcome.Allowed {
				seen[outcome.ForbiddenReason] = true
				named := slices.DeleteFunc(containerNames(), func(name string) bool { return !strings.Contains(outcome.ForbiddenDetail, `"`+name+`"`) })
				want = append(want, violation.Violation{Source: violation.PSA, Rule: outcome.ForbiddenReason, Containers: named})
			}
		}
		g.Expect(described(rules.FromRefusal(message, release.V(1, 37, 0)))).To(Equal(described(violation.Set(want))), message)
	}
	g.Expect(seen).To(HaveLen(len(upstreamRules())), "the random pods must break every check")
}

func containerNames() []string {
	return []string{"first", "second", "third"}
}

func randomPod(random *rand.Rand) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{SecurityContext: &corev1.PodSecurityContext{}}}
	for _, name := range containerNames()[random.IntN(3):] {
		container := corev1.Container{Name: name, SecurityContext: &corev1.SecurityContext{}}
		applySome(random, &container, containerChanges())
		pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, container)
	}
	applySome(random, pod, podChanges())
	return pod
}

func applySome[T any](random *rand.Rand, target *T, changes []func(*T)) {
	for _, change := range changes {
		if random.IntN(5) == 0 {
			change(target)
		}
	}
}

func containerChanges() []func(*corev1.Container) {
	type container = corev1.Container
	return []func(*container){
		func(c *container) { c.SecurityContext.Privileged = new(true) },
		func(c *container) { c.SecurityContext.RunAsUser = new(int64(0)) },
		func(c *container) { c.SecurityContext.RunAsNonRoot = new(false) },
		func(c *container) { c.SecurityContext.AllowPrivilegeEscalation = new(false) },
		func(c *container) { c.SecurityContext.ProcMount = new(corev1.UnmaskedProcMount) },
		func(c *container) {
			c.SecurityContext.SELinuxOptions = &corev1.SELinuxOptions{Type: "spc_t", User: "u"}
		},
		func(c *container) { c.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: "Unconfined"} },
		func(c *container) { c.SecurityContext.AppArmorProfile = &corev1.AppArmorProfile{Type: "Unconfined"} },
		func(c *container) {
			c.SecurityContext.Capabilities = &corev1.Capabilities{Add: []corev1.Capability{"BPF", "a), b ("}}
		},
		func(c *container) {
			c.SecurityContext.Capabilities = &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
		},
		func(c *container) {
			c.SecurityContext.WindowsOptions = &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}
		},
		func(c *container) { c.Ports = []corev1.ContainerPort{{HostPort: 80}, {HostPort: 443}} },
		func(c *container) {
			c.LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Host: "elsewhere"}}}
		},
	}
}

func podChanges() []func(*corev1.Pod) {
	type pod = corev1.Pod
	return []func(*pod){
		func(p *pod) {
			p.Spec.HostNetwork = true
			p.Spec.HostPID = true
		},
		func(p *pod) { p.Spec.SecurityContext.RunAsUser = new(int64(0)) },
		func(p *pod) { p.Spec.SecurityContext.RunAsNonRoot = new(true) },
		func(p *pod) { p.Spec.SecurityContext.SELinuxOptions = &corev1.SELinuxOptions{Role: "r"} },
		func(p *pod) { p.Spec.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: "Unconfined"} },
		func(p *pod) { p.Spec.SecurityContext.AppArmorProfile = &corev1.AppArmorProfile{Type: "Unconfined"} },
		func(p *pod) { p.Spec.SecurityContext.Sysctls = []corev1.Sysctl{{Name: "a.b"}, {Name: "c.d"}} },
		func(p *pod) {
			p.Annotations = map[string]string{"seccomp.security.alpha.kubernetes.io/pod": "unconfined"}
		},
		func(p *pod) {
			p.Annotations = map[string]string{"container.apparmor.security.beta.kubernetes.io/x": "unconfined"}
		},
		func(p *pod) {
			p.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}}}}
		},
	}
}
