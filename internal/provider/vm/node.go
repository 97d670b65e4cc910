package vm

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/input/setup"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/controlplane"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

func (*vmCluster) Name() string {
	return nodeName
}

func (c *vmCluster) Exec(ctx context.Context, input io.Reader, command ...string) ([]byte, error) {
	return c.machine.Exec(ctx, input, command...)
}

func (c *vmCluster) startNode(ctx context.Context) error {
	files, err := c.nodeFiles()
	if err != nil {
		return err
	}
	if err := nodes.Write(ctx, c, files); err != nil {
		return err
	}
	for _, command := range c.preparations() {
		if _, err := c.Exec(ctx, nil, command...); err != nil {
			return err
		}
	}
	listener, err := c.machine.Listen(net.JoinHostPort(nodeAddress, c.plane.Port()))
	if err != nil {
		return fmt.Errorf("offering the API server to the guest: %w", err)
	}
	go c.plane.Serve(listener)

	// Otherwise the SELinux policy would put each of these in a domain that expects systemd's set-up.
	const unconfined = "system_u:system_r:unconfined_t:s0-s0:c0.c1023"
	c.run("auditd", "runcon", unconfined, "auditd", "-n")
	c.run("kube-proxy", "runcon", unconfined, "kube-proxy", "--config="+proxyConfigFile)
	c.run("coredns", "runcon", unconfined, "coredns", "-conf="+dnsConfigFile)
	if err := c.RestartRuntime(ctx, setup.DefaultUmask); err != nil {
		return err
	}
	c.run(bake.Enforcer, "runcon", unconfined, bake.Enforcer, kubeconfigFile("coredns"), nodeName)
	c.run("kubelet", "runcon", runtimeContext, "kubelet", "--config="+kubeletConfigFile,
		"--kubeconfig="+kubeconfigFile("kubelet"), "--node-ip="+nodeAddress, "--container-runtime-endpoint=unix://"+runtimeSocket,
		// Nothing reads these figures, and an emulated processor has no time to spare.
		"--housekeeping-interval=1m")
	return nil
}

func (c *vmCluster) preparations() [][]string {
	sysctls := cis.HostSysctls()
	write := []string{"sysctl", "--quiet", "--write"}
	maps.Copy(sysctls, c.spec.Profile.Nodes.Sysctls)
	for name, value := range sysctls {
		write = append(write, name+"="+value)
	}
	commands := [][]string{{"prepare-node", nodeName, nodeAddress, controlplane.ServiceRange}, write}
	if c.network {
		commands = append(commands, []string{"connect-out", podRange})
	}
	if c.spec.Profile.Has(profile.SELinux) {
		commands = append(commands, []string{"setenforce", "1"})
	}
	return commands
}

// runtimeContext is that of containerd and, as on RKE2, of the kubelet. It has no categories: with any, containers would be denied their own standard output.
const runtimeContext = "system_u:system_r:container_runtime_t:s0"

func (c *vmCluster) RestartRuntime(ctx context.Context, umask fs.FileMode) error {
	if c.containerd != nil {
		if err := c.stop(ctx, c.containerd); err != nil {
			return err
		}
	}
	c.containerd = c.run("containerd", "with-umask", fmt.Sprintf("%03o", umask), "runcon", runtimeContext, "containerd")
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		_, err := c.Exec(ctx, nil, "socat", "-u", "/dev/null", "UNIX-CONNECT:"+runtimeSocket)
		return err
	})
}

func (c *vmCluster) LoadPolicy(ctx context.Context, change profile.PolicyChange) error {
	policy, err := c.image.Policy(ctx, c.assets, change)
	if err == nil {
		_, err = c.Exec(ctx, bytes.NewReader(policy), "load-policy")
	}
	return err
}
