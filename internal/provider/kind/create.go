package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/gauntlet-e2e/gauntlet/internal/base/logfile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
)

func (c *kindCluster) library() *kindcluster.Provider {
	if c.engine == engine.Podman {
		return kindcluster.NewProvider(kindcluster.ProviderWithPodman())
	}
	return kindcluster.NewProvider(kindcluster.ProviderWithDocker())
}

// createNodes starts the containers, with systemd and containerd. No kubelet runs until kubeadm configures it.
func (c *kindCluster) createNodes(ctx context.Context) error {
	config, err := c.kindConfig()
	if err != nil {
		return err
	}
	c.nodes, err = callKind(ctx, func() ([]node, error) {
		err := c.library().Create(c.spec.Name,
			kindcluster.CreateWithV1Alpha4Config(config),
			kindcluster.CreateWithStopBeforeSettingUpKubernetes(true),
			// Stop removes the nodes, after their console has been read.
			kindcluster.CreateWithRetain(true),
			// kind's default is the user's own file.
			kindcluster.CreateWithKubeconfigPath(filepath.Join(c.spec.WorkDir, "kind.kubeconfig")),
		)
		if err != nil {
			return nil, err
		}
		return c.listNodes()
	})
	if err != nil && ctx.Err() == nil {
		return errors.Join(err, c.saveConsole(ctx))
	}
	return err
}

func (c *kindCluster) listNodes() ([]node, error) {
	containers, err := c.library().ListNodes(c.spec.Name)
	if err != nil {
		return nil, err
	}
	if wanted := 1 + c.spec.Profile.Nodes.Workers; len(containers) != wanted {
		return nil, fmt.Errorf("%s has %d of the %d nodes", c.engine, len(containers), wanted)
	}
	var nodes []node
	for _, container := range containers {
		address, _, err := container.IP()
		if err != nil {
			return nil, err
		}
		name := container.String()
		nodes = append(nodes, node{engine: c.engine, name: name, role: strings.TrimPrefix(name, c.spec.Name+"-"), address: address})
	}
	// control-plane sorts before worker.
	slices.SortFunc(nodes, func(a, b node) int { return cmp.Compare(a.role, b.role) })
	return nodes, nil
}

// saveConsole saves what the first node printed while it failed to boot, and returns the end of it.
func (c *kindCluster) saveConsole(ctx context.Context) error {
	log, err := c.openLog("console")
	if err != nil {
		return err
	}
	defer log.Close()
	ctx, cancel := context.WithTimeout(ctx, engine.Silence)
	defer cancel()
	command := exec.Command(string(c.engine), "logs", c.spec.Name+"-"+controlPlaneRole)
	command.Stdout = log
	if process.Run(ctx, command) != nil {
		return os.Remove(log.Name())
	}
	return fmt.Errorf("the end of the node's console: %s", logfile.Tail(log.Name()))
}

// callKind calls a function of kind's library, which takes no context. If the context ends, it still waits for the function
// for a while, because a container that kind creates after the clean-up would be left behind.
func callKind[T any](ctx context.Context, function func() (T, error)) (T, error) {
	var none T
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := function()
		done <- outcome{value, err}
	}()
	select {
	case result := <-done:
		if failed := kindexec.RunErrorForError(result.err); failed != nil {
			return none, fmt.Errorf("`%s` failed: %s", strings.Join(failed.Command[:2], " "), strings.TrimSpace(string(failed.Output)))
		}
		return result.value, result.err
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(kindBootTimeout):
	}
	return none, context.Cause(ctx)
}

// kindBootTimeout is how long kind waits for a node to boot.
const kindBootTimeout = 30 * time.Second
