package cisaudit

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
)

const (
	toolboxUser      = "1000"
	toolboxContainer = "toolbox"
	defaultAccount   = "default"
	roleLabel        = "role"
)

// toolboxPod returns a pod that meets the restricted level.
func toolboxPod(role string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "gauntlet-" + role, Labels: map[string]string{roleLabel: role}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: toolboxContainer, Image: image.Toolbox(toolboxUser), SecurityContext: control.RestrictedContext(),
		}}},
	}
}

// dryRun returns the pod as admission leaves it, without storing it.
func (a *auditor) dryRun(ctx context.Context, namespace string, pod *corev1.Pod) (*corev1.Pod, error) {
	return a.client.Typed.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}
