package nodes

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// AwaitControllers waits for the controller manager to notice a ReplicaSet that wants no pods.
func AwaitControllers(ctx context.Context, client kubernetes.Interface) error {
	const name = "gauntlet-controller-probe"
	labels := map[string]string{"app": name}
	replicaSets := client.AppsV1().ReplicaSets(metav1.NamespaceSystem)
	probe, err := replicaSets.Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{GenerateName: name + "-"},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(0)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "none", Image: "none"}}},
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	err = timeout.Poll(ctx, func(ctx context.Context) error {
		current, err := replicaSets.Get(ctx, probe.Name, metav1.GetOptions{})
		if err == nil && current.Status.ObservedGeneration == 0 {
			return errors.New("the controller manager does no work")
		}
		return err
	})
	if err != nil {
		return err
	}
	return replicaSets.Delete(ctx, probe.Name, metav1.DeleteOptions{})
}
