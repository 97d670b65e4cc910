package cisaudit

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

const (
	// connectBound is for a network plugin to let a new pod's traffic through. Canal drops it until it has learnt of the pod.
	connectBound = 20 * time.Second
	// enforceBound is for a network plugin to learn of a pod that has started.
	enforceBound = time.Second
	// silenceBound is how long a connection goes unanswered before it counts as stopped.
	silenceBound = 2 * time.Second

	openRole     = "open"
	isolatedRole = "isolated"
)

//go:embed scripts/connect.bash
var connectScript string

// measureNetwork starts two pods, with a policy that lets nothing reach one of them, and has each call the other.
func (a *auditor) measureNetwork(ctx context.Context) error {
	open, isolated, err := a.startPair(ctx)
	if err != nil {
		return fmt.Errorf("starting pods to try a network policy: %w", err)
	}
	// Without this, a network that carries nothing would pass for one that enforces.
	if err := awaitAnswer(func() (bool, error) { return a.answers(ctx, isolated, open) }); err != nil {
		return err
	}
	var answered bool
	retries, cancel := context.WithTimeout(ctx, enforceBound)
	defer cancel()
	_ = timeout.Poll(retries, func(context.Context) error {
		answered, err = a.answers(ctx, open, isolated)
		if answered {
			return errors.New("the isolated pod still answers")
		}
		return nil
	})
	a.found.enforcesPolicies = !answered
	return err
}

func (a *auditor) startPair(ctx context.Context) (open, isolated *corev1.Pod, err error) {
	if err := a.supplier.LoadToolbox(ctx, toolboxUser); err != nil {
		return nil, nil, err
	}
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: isolatedRole},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{roleLabel: isolatedRole}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		},
	}
	if _, err := a.client.Typed.NetworkingV1().NetworkPolicies(a.namespace).Create(ctx, policy, metav1.CreateOptions{}); err != nil {
		return nil, nil, err
	}
	open = toolboxPod(openRole)
	isolated = toolboxPod(isolatedRole)
	for _, pod := range []*corev1.Pod{open, isolated} {
		// On one node, neither the scheduler nor the routes between nodes play a part.
		pod.Spec.NodeName = a.nodes[len(a.nodes)-1].Name()
		pod.Spec.AutomountServiceAccountToken = new(false)
		if _, err := a.client.Typed.CoreV1().Pods(a.namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return nil, nil, err
		}
	}
	if open, err = a.awaitRunning(ctx, open.Name); err != nil {
		return nil, nil, err
	}
	isolated, err = a.awaitRunning(ctx, isolated.Name)
	return open, isolated, err
}

// awaitRunning has no bound of its own, since the caller's allows for how slow the provider's nodes are.
func (a *auditor) awaitRunning(ctx context.Context, name string) (pod *corev1.Pod, err error) {
	err = timeout.Poll(ctx, func(ctx context.Context) (err error) {
		if pod, err = a.client.Typed.CoreV1().Pods(a.namespace).Get(ctx, name, metav1.GetOptions{}); err != nil {
			return err
		}
		if pod.Status.Phase == corev1.PodFailed {
			return timeout.Final(fmt.Errorf("the pod %s failed: %s", name, pod.Status.Message))
		}
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil {
				return errors.New(strings.TrimSpace(waiting.Reason + " " + waiting.Message))
			}
		}
		if pod.Status.Phase != corev1.PodRunning || pod.Status.PodIP == "" {
			return fmt.Errorf("it is %s, with the address %q", pod.Status.Phase, pod.Status.PodIP)
		}
		return nil
	})
	return pod, err
}

func awaitAnswer(try func() (bool, error)) error {
	for giveUp := time.Now().Add(connectBound); time.Now().Before(giveUp); {
		// A try that gets no answer takes silenceBound, so no pause is needed.
		if answered, err := try(); answered || err != nil {
			return err
		}
	}
	return errors.New("two pods on one node cannot reach each other, though no policy forbids it; check the node image's network plugin")
}

// answers reports whether a connection from one pod gets as far as the other.
func (a *auditor) answers(ctx context.Context, from, to *corev1.Pod) (bool, error) {
	klient, err := a.client.Klient()
	if err != nil {
		return false, err
	}
	command := []string{"bash", "-c", connectScript, "connect", to.Status.PodIP, strconv.Itoa(int(silenceBound.Seconds()))}
	var output, complaint bytes.Buffer
	if err := klient.Resources().ExecInPod(ctx, from.Namespace, from.Name, toolboxContainer, command, &output, &complaint); err != nil {
		if ctx.Err() != nil {
			return false, context.Cause(ctx) // the streams may still be writing
		}
		return false, fmt.Errorf("connecting from the pod %s to %s: %w: %s", from.Name, to.Name, err, strings.TrimSpace(complaint.String()))
	}
	answer := strings.TrimSpace(output.String())
	if answer != "answered" && answer != "silent" {
		return false, fmt.Errorf("connecting from the pod %s to %s gave %q", from.Name, to.Name, answer)
	}
	return answer == "answered", nil
}
