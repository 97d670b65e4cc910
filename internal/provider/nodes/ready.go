package nodes

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// NewClient returns a client for polling a cluster. It has no rate limit and prints no warnings.
func NewClient(config *rest.Config) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return kubernetes.NewForConfig(config)
}

// Readiness returns a check to poll. It fails for good if Pod Security refuses the add-ons, and else runs the checks in order.
func Readiness(client kubernetes.Interface, checks ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := checkAddOnsAdmitted(ctx, client); err != nil {
			return err
		}
		for _, check := range checks {
			if err := check(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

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

// checkAddOnsAdmitted returns a final error if Pod Security refuses the cluster's own pods.
func checkAddOnsAdmitted(ctx context.Context, client kubernetes.Interface) error {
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
