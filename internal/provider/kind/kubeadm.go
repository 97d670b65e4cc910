package kind

import (
	"context"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

const (
	joinKubeconfig  = "/etc/gauntlet/join.kubeconfig"
	adminKubeconfig = "/etc/kubernetes/admin.conf"
)

func (c *kindCluster) kubeadm(ctx context.Context, node node, arguments ...string) error {
	log, err := c.openLog(node.logName("kubeadm"))
	if err != nil {
		return err
	}
	defer log.Close()
	if err := node.stream(ctx, nil, log, append(append([]string{"kubeadm"}, arguments...), "--config="+kubeadmConfig)...); err != nil {
		fmt.Fprintln(log, err)
		return err
	}
	return nil
}

func (c *kindCluster) initControlPlane(ctx context.Context) error {
	if err := c.generateStaticPods(ctx); err != nil {
		return err
	}
	if err := c.writeStaticPods(ctx, apiServer, controllerManager, scheduler); err != nil {
		return err
	}
	// The preflight checks judge the host's kernel and pull images.
	if err := c.kubeadm(ctx, c.controlPlane(), "init", "--skip-phases=preflight,control-plane", "--skip-token-print"); err != nil {
		return err
	}
	return c.connect(ctx)
}

func (c *kindCluster) connect(ctx context.Context) error {
	kubeconfig, err := callKind(ctx, func() (string, error) { return c.library().KubeConfig(c.spec.Name, false) })
	if err != nil {
		return err
	}
	if c.config, err = clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig)); err != nil {
		return fmt.Errorf("reading the administrator's kubeconfig: %w", err)
	}
	c.client, err = nodes.NewClient(c.config)
	return err
}

func (c *kindCluster) joinWorkers(ctx context.Context) error {
	const name = "join"
	kubeconfig, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: "https://" + c.controlPlane().name + ":6443", CertificateAuthorityData: c.config.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: c.joinToken}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return fmt.Errorf("encoding the workers' kubeconfig: %w", err)
	}
	return nodes.OnEach(ctx, c.nodes[1:], func(ctx context.Context, worker node) error {
		if err := nodes.Write(ctx, worker, nodes.Files{joinKubeconfig: string(kubeconfig)}); err != nil {
			return err
		}
		return c.kubeadm(ctx, worker, "join", "--skip-phases=preflight")
	})
}
