package impact

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
	"github.com/gauntlet-e2e/gauntlet/internal/input/census"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

// changes tries each refused pod with mended security contexts and, if it reaches its node, also without that.
type changes struct {
	trial
	attempts []attempt
}

// attempt has the places of one refused pod's changed copies in the trial. confined is -1 for a pod that does not reach its node.
type attempt struct {
	workload         string
	mended, confined int
}

func (s *study) newChanges() (c changes, err error) {
	var pods []census.Pod
	add := func(original census.Pod, template corev1.PodTemplateSpec) int {
		changed := new(*original.Pod)
		changed.Name = fmt.Sprintf("%.200s-%d", original.Name, len(pods))
		changed.Annotations = template.Annotations
		changed.Spec = template.Spec
		pods = append(pods, census.Pod{Pod: changed, Workload: original.Workload, At: original.At})
		return len(pods) - 1
	}
	for i, pod := range s.cluster.Pods {
		if s.answers[i].State != result.Blocked || pod.Doubt != "" {
			continue
		}
		found := s.answers[i].violations
		one := attempt{workload: pod.Workload, confined: -1}
		one.mended = add(pod, s.mend(pod.Pod, found))
		if confined := withoutNode(pod.Pod); !equality.Semantic.DeepEqual(confined.Spec, pod.Spec) {
			one.confined = add(pod, s.mend(confined, found))
		}
		c.attempts = append(c.attempts, one)
	}
	c.trial, err = s.newTrial(changesTrial, s.target.Cluster, s.cluster.Namespaces, pods)
	return c, err
}

// mend changes the security contexts as far as the target may ask. It leaves a privileged container as it is.
func (s *study) mend(pod *corev1.Pod, found []violation.Violation) corev1.PodTemplateSpec {
	template := (&corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}).DeepCopy()
	// An SCC fills in what it wants, and an old one refuses a seccomp profile. So does the server, for Windows.
	isLinux := pod.Spec.OS == nil || pod.Spec.OS.Name != corev1.Windows
	if isLinux && (!s.target.Profile.DependsOnGrants() || s.enforcesPodSecurity() || len(s.target.Policies) > 0) {
		rules.Hardening().Apply(remedy.Pod{PodTemplateSpec: template})
	}
	for _, one := range found {
		if change, isKnown := rules.RemedyFor(one); isKnown {
			change.Apply(remedy.Pod{PodTemplateSpec: template, Violation: one})
		}
	}
	originals := slices.Collect(podspec.Containers(&pod.Spec))
	for i, container := range slices.Collect(podspec.Containers(&template.Spec)) {
		if own := originals[i].SecurityContext; own != nil && own.Privileged != nil && *own.Privileged {
			container.SecurityContext = own
		}
	}
	return *template
}

// withoutNode returns a copy of a pod that uses none of its node's namespaces, ports, files and devices.
func withoutNode(pod *corev1.Pod) *corev1.Pod {
	confined := pod.DeepCopy()
	spec := &confined.Spec
	spec.HostNetwork = false
	spec.HostPID = false
	spec.HostIPC = false
	if context := spec.SecurityContext; context != nil && pod.Spec.HostNetwork {
		context.WindowsOptions = nil
	}
	for i, volume := range spec.Volumes {
		if volume.HostPath != nil {
			spec.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
	}
	for container := range podspec.Containers(spec) {
		for i := range container.Ports {
			container.Ports[i].HostPort = 0
		}
		if context := container.SecurityContext; context != nil && pod.Spec.HostNetwork {
			context.WindowsOptions = nil
		}
		if context := container.SecurityContext; context != nil && context.Privileged != nil && *context.Privileged {
			context.Privileged = nil
			for i := range container.VolumeMounts {
				container.VolumeMounts[i].MountPropagation = nil
			}
		}
	}
	return confined
}

// read gives each workload the greatest need of any of its pods.
func (c changes) read(outcome result.Result) (map[string]result.Need, error) {
	outcome, answers := c.trial.read(outcome)
	if answers == nil {
		return nil, fmt.Errorf("trying changes to the refused pods: %s", outcome.Reason)
	}
	needs := map[string]result.Need{}
	order := []result.Need{result.NeedsSecurityContext, result.NeedsOtherChange, result.NeedsNode}
	for _, one := range c.attempts {
		need := result.NeedsOtherChange
		switch mended := answers[one.mended]; {
		case mended.State == result.Admitted:
			need = result.NeedsSecurityContext
		case one.confined >= 0 && (mended.State == result.Stuck || hasRuleThatOthersLack(mended.violations, answers[one.confined].violations)):
			need = result.NeedsNode
		}
		if slices.Index(order, need) > slices.Index(order, needs[one.workload]) {
			needs[one.workload] = need
		}
	}
	return needs, nil
}

func hasRuleThatOthersLack(found, others []violation.Violation) bool {
	return slices.ContainsFunc(found, func(one violation.Violation) bool {
		return !slices.ContainsFunc(others, func(other violation.Violation) bool { return other.Name() == one.Name() })
	})
}
