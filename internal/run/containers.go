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

// runningOn asks a node which containers it runs now, since a pod's status can be out of date.
func (w *workspace) runningOn(ctx context.Context, name string) (observe.Running, error) {
	if w.Cluster.Traits().UserOwned {
		return w.runningByName(ctx, name)
	}
	nodes := w.Cluster.Nodes()
	found := slices.IndexFunc(nodes, func(node cluster.Node) bool { return node.Name() == name })
	if found < 0 {
		return nil, fmt.Errorf("a pod is said to be ready on %q, which is none of the cluster's nodes", name)
	}
	ctx, cancel := timeout.Within(ctx, w.Timeouts.Control, "listing the containers")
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

// runningByName asks the kubelet through the API server. The answer has only names, so a restarted container looks like the one before it.
func (w *workspace) runningByName(ctx context.Context, node string) (observe.Running, error) {
	asking, cancel := timeout.Within(ctx, w.Timeouts.CatchUp, "asking the kubelet")
	defer cancel()
	pods, err := w.Client.RunningPods(asking, node)
	// The pods of a node that has died stay ready for most of a minute.
	if err != nil && !apierrors.IsForbidden(err) {
		waiting, cancel := timeout.Within(ctx, w.Timeouts.Control, "waiting for its heartbeat")
		defer cancel()
		if silence := w.Client.AwaitHeartbeat(waiting, node); silence != nil {
			return nil, fmt.Errorf("the node %s does not answer (%w), and shows no sign of life: %w", node, err, silence)
		}
	}
	if err != nil {
		// The user may have no right to ask, and not every API server can reach its nodes.
		w.journal.addNotChecked("the containers on the node "+node, "only their pods' status says that they run: "+err.Error())
		return func(*corev1.Pod, corev1.ContainerStatus) bool { return true }, context.Cause(ctx)
	}
	return func(pod *corev1.Pod, status corev1.ContainerStatus) bool {
		return slices.ContainsFunc(pods, func(running corev1.Pod) bool {
			return running.UID == kube.KubeletUID(pod) &&
				slices.ContainsFunc(running.Spec.Containers, func(container corev1.Container) bool { return container.Name == status.Name })
		})
	}, nil
}
