// Package kept runs cases on the control plane that `gauntlet up` has left running.
package kept

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/lock"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/controlplane"
)

// unclearedFile exists from the start of a run until the run has removed everything that it created.
const unclearedFile = "uncleared"

// Provider lends the kept control plane to one run at a time.
type Provider struct {
	local.Provider `json:"-"`
	// Kubeconfig is in the cluster's own folder.
	Kubeconfig string `json:"kubeconfig,omitempty"`
}

// Start waits until no other run uses the cluster, and checks that nobody has changed it.
func (k Provider) Start(ctx context.Context, spec cluster.Spec) (_ cluster.Cluster, err error) {
	// Older servers do not record who wrote to an object, so a change by hand could not be seen.
	if !spec.Kubernetes.AtLeast(1, 18, 0) {
		return nil, cluster.Unprovable("a kept cluster must be Kubernetes 1.18 or later; leave --cluster out")
	}
	c := &keptCluster{dir: filepath.Dir(k.Kubeconfig)}
	if c.config, err = clientcmd.BuildConfigFromFlags("", k.Kubeconfig); err != nil {
		return nil, fmt.Errorf("reading the kept cluster's kubeconfig: %w", err)
	}
	if c.unlock, err = lock.Folder(ctx, c.dir, "another run on the kept cluster", spec.Progress); err != nil {
		return nil, err
	}
	ctx, cancel := timeout.Within(ctx, spec.Timeouts.WithDefaults().Control, "reading the kept cluster")
	defer cancel()
	if err = controlplane.CheckUntouched(ctx, c.config, c.dir); err == nil {
		err = c.markUncleared()
	}
	if err != nil {
		c.unlock()
		return nil, err
	}
	return c, nil
}

func (c *keptCluster) markUncleared() error {
	marker, err := os.OpenFile(filepath.Join(c.dir, unclearedFile), os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errors.New("an earlier run may have left something in the kept cluster; end it with gauntlet down, and start another")
	}
	if err != nil {
		return err
	}
	return marker.Close()
}

type keptCluster struct {
	dir    string
	config *rest.Config
	unlock func()
}

func (c *keptCluster) RESTConfig() *rest.Config { return rest.CopyConfig(c.config) }

func (*keptCluster) Nodes() []cluster.Node { return nil }

// Failure never receives. A cluster that has died fails the next request.
func (*keptCluster) Failure() <-chan error { return nil }

func (c *keptCluster) Traits() cluster.Traits {
	return cluster.Traits{
		ControlPlane: controlplane.Host(c.dir), OnLoopback: true,
		MarkClean: func() error { return os.Remove(filepath.Join(c.dir, unclearedFile)) },
	}
}

func (*keptCluster) Reconfigure(context.Context, profile.Profile) error {
	return cluster.Unprovable("a kept cluster cannot be reconfigured; leave --cluster out")
}

// Stop leaves the cluster running.
func (c *keptCluster) Stop(context.Context) error {
	c.unlock()
	return nil
}
