package nodes

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// CheckSchedulable returns why no pod could be scheduled on a node now.
func CheckSchedulable(ctx context.Context, client kubernetes.Interface, name string) error {
	node, err := client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := CheckReady(node); err != nil {
		return err
	}
	if len(node.Spec.Taints) > 0 {
		return fmt.Errorf("the node %s has the taint %s", name, node.Spec.Taints[0].ToString())
	}
	return nil
}

// CheckReady returns why a node is not Ready.
func CheckReady(node *corev1.Node) error {
	ready := corev1.NodeCondition{Message: "it has reported nothing"}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			ready = condition
		}
	}
	if ready.Status != corev1.ConditionTrue {
		return fmt.Errorf("the node %s is not Ready: %s", node.Name, ready.Message)
	}
	return nil
}

// CheckAddOnsAdmitted returns a final error if Pod Security refuses the cluster's own pods.
func CheckAddOnsAdmitted(ctx context.Context, client kubernetes.Interface) error {
	events, err := client.CoreV1().Events(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{FieldSelector: "reason=FailedCreate"})
	if err != nil {
		return err
	}
	for _, event := range events.Items {
		if strings.Contains(event.Message, `violates PodSecurity "`) {
			return timeout.Final(fmt.Errorf("the cluster's own %s cannot run; exempt the namespace kube-system in the admission file: %s",
				event.InvolvedObject.Name, event.Message))
		}
	}
	return nil
}
