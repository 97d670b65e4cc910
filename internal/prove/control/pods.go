package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

const probeName = "gauntlet-probe"

// RestrictedContext is the least that the restricted level asks of a container.
func RestrictedContext() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		RunAsNonRoot:             new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// podAt returns a pod that meets the level and no stricter one.
func podAt(level admission.Level) *corev1.Pod {
	container := corev1.Container{Name: "probe", Image: "probe.invalid/never-pulled"}
	switch level {
	case admission.LevelPrivileged:
		container.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	case admission.LevelRestricted:
		container.SecurityContext = RestrictedContext()
	case admission.LevelBaseline:
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: probeName},
		Spec:       corev1.PodSpec{AutomountServiceAccountToken: new(false), Containers: []corev1.Container{container}},
	}
}

func dryRun() metav1.CreateOptions {
	return metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
}

// dryRunPod takes a pod through all of admission without storing it. The refusal is empty if it was admitted.
func dryRunPod(ctx context.Context, client kubernetes.Interface, namespace string, pod *corev1.Pod) (refusal string, err error) {
	_, err = client.CoreV1().Pods(namespace).Create(ctx, pod, dryRun())
	if kube.IsRefusal(err) {
		return err.Error(), nil
	}
	return "", err
}

func (p *Prover) isRefusedBy(refusal string, sources ...violation.Source) bool {
	return slices.ContainsFunc(rules.FromRefusal(refusal, p.client.Version), func(v violation.Violation) bool { return slices.Contains(sources, v.Source) })
}

func (p *Prover) isRefusedByUserPolicy(refusal string) bool {
	return p.isRefusedBy(refusal, violation.VAP, violation.Gatekeeper, violation.Kyverno, violation.Webhook)
}

// mustAdmit fails if the profile refuses a pod. A refusal by the user's own policies is fine, since they come after the profile.
func (p *Prover) mustAdmit(ctx context.Context, pod *corev1.Pod) (string, error) {
	refusal, err := dryRunPod(ctx, p.client.Typed, p.namespace, pod)
	if refusal != "" && !p.isRefusedByUserPolicy(refusal) {
		err = fmt.Errorf("a pod that the profile allows was refused: %s", refusal)
	}
	return cmp.Or(refusal, "admitted"), err
}

// mustRefusePrivileged sends an ordinary user's privileged pod.
func (p *Prover) mustRefusePrivileged(ctx context.Context, source violation.Source) (string, error) {
	refusal, err := dryRunPod(ctx, p.ordinary, p.namespace, podAt(admission.LevelPrivileged))
	isPrivileged := func(v violation.Violation) bool { return v.Source == source && v.Rule == "privileged" }
	switch {
	case err != nil, slices.ContainsFunc(rules.FromRefusal(refusal, p.client.Version), isPrivileged):
		return refusal, err
	case refusal == "":
		return "", errAdmitted
	default:
		return "", fmt.Errorf("the pod was refused for another reason: %s", refusal)
	}
}

var errAdmitted = errors.New("a pod that must be refused was admitted, so the hardening is off")
