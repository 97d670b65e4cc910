package existing

import (
	"context"
	"fmt"
	"io"
	"io/fs"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

type userCluster struct {
	client *kube.Client
	nodes  []cluster.Node
	traits cluster.Traits
}

func newUserCluster(ctx context.Context, client *kube.Client) (cluster.Cluster, error) {
	listed, err := client.Typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the nodes: %w", err)
	}
	c := &userCluster{client: client, traits: cluster.Traits{EnforcesOwnProfile: true, UserOwned: true, ControlPlane: node("the control plane")}}
	for _, one := range listed.Items {
		if nodes.CheckReady(&one) == nil {
			c.nodes = append(c.nodes, node(one.Name))
		}
	}
	// gauntlet's imitation of OpenShift also serves the SCCs' API group, but only the real one serves this group.
	if client.Serves(ctx, "project.openshift.io") {
		c.traits.NotModelled = []string{profile.ModelledSCC}
	}
	return c, nil
}

func (c *userCluster) RESTConfig() *rest.Config { return c.client.RESTConfig() }

func (c *userCluster) Nodes() []cluster.Node { return c.nodes }

func (c *userCluster) Traits() cluster.Traits { return c.traits }

// Failure never receives. A cluster that stops answering fails the next request.
func (*userCluster) Failure() <-chan error { return nil }

func (*userCluster) Reconfigure(context.Context, profile.Profile) error {
	return cluster.Unprovable("the provider existing changes no setting of your cluster")
}

// Stop leaves the cluster running.
func (c *userCluster) Stop(ctx context.Context) error {
	if err := sweep(ctx, c.client); err != nil {
		return fmt.Errorf("%w; %w", err, cluster.ErrLeftovers)
	}
	return nil
}

// node is a node of the user's cluster. gauntlet knows its name and has no access to it.
type node string

const errNoAccess = cluster.Unprovable("the provider existing runs no command on a node")

func (n node) Name() string { return string(n) }

func (node) Exec(context.Context, io.Reader, ...string) ([]byte, error) { return nil, errNoAccess }

func (node) RestartRuntime(context.Context, fs.FileMode) error { return errNoAccess }
