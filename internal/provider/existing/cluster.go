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

type borrowed struct {
	client *kube.Client
	nodes  []cluster.Node
	traits cluster.Traits
}

func borrow(ctx context.Context, client *kube.Client) (cluster.Cluster, error) {
	listed, err := client.Typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the nodes: %w", err)
	}
	b := &borrowed{client: client, traits: cluster.Traits{SelfHardened: true, Borrowed: true, ControlPlane: node("the control plane")}}
	for _, one := range listed.Items {
		if nodes.CheckReady(&one) == nil {
			b.nodes = append(b.nodes, node(one.Name))
		}
	}
	// gauntlet's imitation has the group of SCCs too, but not this one.
	if client.Serves(ctx, "project.openshift.io") {
		b.traits.Genuine = []string{profile.ModelledSCC}
	}
	return b, nil
}

func (b *borrowed) RESTConfig() *rest.Config { return b.client.RESTConfig() }

func (b *borrowed) Nodes() []cluster.Node { return b.nodes }

func (b *borrowed) Traits() cluster.Traits { return b.traits }

// Failure never receives. A cluster that stops answering fails the next request.
func (*borrowed) Failure() <-chan error { return nil }

func (*borrowed) Reconfigure(context.Context, profile.Profile) error {
	return cluster.Unprovable("the provider existing changes no setting of your cluster")
}

// Stop leaves the cluster running.
func (b *borrowed) Stop(ctx context.Context) error {
	if err := sweep(ctx, b.client); err != nil {
		return fmt.Errorf("%w; %w", err, cluster.ErrLeftovers)
	}
	return nil
}

// node has only a name.
type node string

const errNoAccess = cluster.Unprovable("the provider existing runs no command on a node")

func (n node) Name() string { return string(n) }

func (node) Exec(context.Context, io.Reader, ...string) ([]byte, error) { return nil, errNoAccess }

func (node) RestartRuntime(context.Context, fs.FileMode) error { return errNoAccess }
