package kind

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

// Reconfigure restarts the API server with a new profile, and the kubelets if their settings change. It also restarts the
// controller manager and the scheduler, because they would otherwise back off from the lost server for longer.
func (c *kindCluster) Reconfigure(ctx context.Context, hardening profile.Profile) error {
	if now := c.spec.Profile.Nodes; hardening.Nodes.Workers != now.Workers || !maps.Equal(hardening.Nodes.Sysctls, now.Sysctls) {
		return errors.New("the nodes and sysctls of a running cluster cannot be changed; start another cluster")
	}
	before := c.components().Kubelet
	c.spec.Profile = hardening
	c.generation++
	return c.Perform(ctx, c.spec.Timeouts.Start, "reconfiguring the cluster",
		nodes.Step{Task: "restarting the API server", Run: c.restartAPIServer},
		nodes.Step{Task: "restarting the controllers", Run: c.restartControllers},
		nodes.Step{Task: "reconfiguring the kubelets", Run: func(ctx context.Context) error { return c.reconfigureKubelets(ctx, before) }},
	)
}

func (c *kindCluster) restartAPIServer(ctx context.Context) error {
	node := c.controlPlane()
	// Match only processes in the node's network namespace, since a workload may run the same programs.
	old, err := node.Exec(ctx, nil, "pgrep", "--ns=1", "--nslist=net", "--full", "^("+apiServer+"|"+controllerManager+"|"+scheduler+") ")
	if err != nil {
		return err
	}
	if err := node.run(ctx, "rm", "--force", manifestPath(controllerManager), manifestPath(scheduler)); err != nil {
		return err
	}
	if err := c.writeStaticPods(ctx, apiServer); err != nil {
		return err
	}
	for id := range strings.FieldsSeq(string(old)) {
		// This prints nothing, and ends when the process has.
		if err := node.run(ctx, "tail", "--pid="+id, "--sleep-interval=0.05", "--follow", "/dev/null"); err != nil {
			return err
		}
	}
	return timeout.Poll(ctx, func(ctx context.Context) error {
		return c.client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (c *kindCluster) restartControllers(ctx context.Context) error {
	if err := c.installPolicies(ctx); err != nil {
		return err
	}
	if err := c.writeStaticPods(ctx, controllerManager, scheduler); err != nil {
		return err
	}
	return nodes.AwaitControllers(ctx, c.client)
}

func (c *kindCluster) reconfigureKubelets(ctx context.Context, before profile.KubeletSettings) error {
	after := c.components().Kubelet
	if reflect.DeepEqual(before, after) {
		return nil
	}
	return nodes.OnEach(ctx, c.nodes, func(ctx context.Context, node node) error {
		const path = "/var/lib/kubelet/config.yaml"
		config, err := node.Exec(ctx, nil, "cat", path)
		if err != nil {
			return err
		}
		if config, err = replaceSettings(config, before, after); err != nil {
			return fmt.Errorf("changing %s on %s: %w", path, node.name, err)
		}
		if err := nodes.Write(ctx, node, nodes.Files{path: string(config)}); err != nil {
			return err
		}
		if err := node.run(ctx, "systemctl", "restart", kubelet); err != nil {
			return err
		}
		return c.awaitKubelet(ctx, node)
	})
}

func replaceSettings(config []byte, before, after profile.KubeletSettings) ([]byte, error) {
	settings := fields{}
	if err := yaml.Unmarshal(config, &settings); err != nil {
		return nil, err
	}
	for name := range before {
		delete(settings, name)
	}
	maps.Copy(settings, after)
	return yaml.Marshal(settings)
}

// awaitKubelet waits until the kubelet has pods. It serves requests before that, even if it is about to refuse the node.
func (c *kindCluster) awaitKubelet(ctx context.Context, node node) error {
	return timeout.Poll(ctx, func(ctx context.Context) error {
		var pods corev1.PodList
		request := c.client.CoreV1().RESTClient().Get().Resource("nodes").Name(node.name).SubResource("proxy").Suffix("pods")
		if err := request.MaxRetries(0).Do(ctx).Into(&pods); err != nil {
			return err
		}
		if len(pods.Items) == 0 {
			return fmt.Errorf("the kubelet on %s has no pods", node.name)
		}
		return nil
	})
}
