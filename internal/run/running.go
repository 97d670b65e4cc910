package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// nodeQuery asks the nodes themselves what runs, since a pod's status can be out of date.
type nodeQuery struct {
	*workspace
}

// runningOn asks a node what it runs now.
func (n *nodeQuery) runningOn(ctx context.Context, name string) (observe.Running, error) {
	if n.Cluster.Traits().Borrowed {
		return n.runningByName(ctx, name)
	}
	nodes := n.Cluster.Nodes()
	found := slices.IndexFunc(nodes, func(node cluster.Node) bool { return node.Name() == name })
	if found < 0 {
		return nil, fmt.Errorf("a pod is said to be ready on %q, which is none of the cluster's nodes", name)
	}
	ctx, cancel := timeout.Within(ctx, n.Timeouts.Control, "listing the containers")
	defer cancel()
	tasks, err := nodes[found].Exec(ctx, nil, "ctr", "-n", "k8s.io", "tasks", "list")
	if err != nil {
		return nil, fmt.Errorf("asking the node %s which containers run: %w", name, err)
	}
	running := map[string]bool{}
	for line := range strings.Lines(string(tasks)) {
		if columns := strings.Fields(line); slices.Contains(columns, "RUNNING") {
			running["containerd://"+columns[0]] = true
		}
	}
	return func(_ *corev1.Pod, status corev1.ContainerStatus) bool { return running[status.ContainerID] }, nil
}

// runningByName goes through the kubelet, which cannot tell a container from the one that replaced it.
func (n *nodeQuery) runningByName(ctx context.Context, node string) (observe.Running, error) {
	asking, cancel := timeout.Within(ctx, n.Timeouts.CatchUp, "asking the kubelet")
	defer cancel()
	pods, err := n.Client.RunningPods(asking, node)
	// The pods of a node that has died stay ready for most of a minute.
	if err != nil && !apierrors.IsForbidden(err) {
		waiting, cancel := timeout.Within(ctx, n.Timeouts.Control, "waiting for its heartbeat")
		defer cancel()
		if silence := n.Client.AwaitHeartbeat(waiting, node); silence != nil {
			return nil, fmt.Errorf("the node %s does not answer (%w), and shows no sign of life: %w", node, err, silence)
		}
	}
	if err != nil {
		// The user may have no right to ask, and not every API server can reach its nodes.
		n.journal.skipCheck("the containers on the node "+node, "only their pods' status says that they run: "+err.Error())
		return func(*corev1.Pod, corev1.ContainerStatus) bool { return true }, context.Cause(ctx)
	}
	return func(pod *corev1.Pod, status corev1.ContainerStatus) bool {
		return slices.ContainsFunc(pods, func(running corev1.Pod) bool {
			return running.UID == kube.KubeletUID(pod) &&
				slices.ContainsFunc(running.Spec.Containers, func(container corev1.Container) bool { return container.Name == status.Name })
		})
	}, nil
}
