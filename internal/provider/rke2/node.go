package rke2

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"sync/atomic"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

const (
	dataDir        = "/var/lib/rancher/rke2"
	apiServerPort  = 6443
	supervisorPort = 9345
	etcdPort       = 2379
)

// node is a container that runs RKE2. The container and the Node object have the same name.
type node struct {
	engine.Endpoints
	engine engine.Engine
	name   string
	// label tells the node from the others of its cluster.
	label string
	role  profile.Role
	// stopping is set from when the unit is told to stop until the journal says that it has.
	stopping atomic.Bool
}

func (n *node) Name() string {
	return n.name
}

func (n *node) unit() string {
	if n.role == profile.Worker {
		return "rke2-agent.service"
	}
	return "rke2-server.service"
}

func (n *node) Exec(ctx context.Context, input io.Reader, command ...string) ([]byte, error) {
	var output bytes.Buffer
	err := n.engine.Exec(ctx, n.name, input, &output, command...)
	return output.Bytes(), err
}

func (n *node) run(ctx context.Context, command ...string) error {
	return n.engine.Exec(ctx, n.name, nil, nil, command...)
}

// feed runs a command with a local file as its input. It streams, since archives of images are too large to hold in memory.
func (n *node) feed(ctx context.Context, path string, command ...string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return n.engine.Exec(ctx, n.name, file, nil, command...)
}

// RestartRuntime restarts RKE2, which runs containerd as its child.
func (n *node) RestartRuntime(ctx context.Context, umask fs.FileMode) error {
	if err := nodes.Write(ctx, n, nodes.Files{n.dropIn("umask"): fmt.Sprintf("[Service]\nUMask=%04o\n", umask)}); err != nil {
		return err
	}
	return n.restart(ctx)
}

func (n *node) dropIn(name string) string {
	return "/etc/systemd/system/" + n.unit() + ".d/gauntlet-" + name + ".conf"
}

func (n *node) restart(ctx context.Context) error {
	if err := n.run(ctx, "systemctl", "daemon-reload"); err != nil {
		return err
	}
	n.stopping.Store(true)
	return n.run(ctx, "systemctl", "restart", n.unit())
}

// checkListening fails until the node listens on the ports that other nodes need in order to join.
func (n *node) checkListening(ctx context.Context) error {
	var ports []int
	if n.role != profile.Worker {
		ports = append(ports, supervisorPort)
	}
	if n.role.HasEtcd() {
		ports = append(ports, etcdPort)
	}
	// The second file is absent where the kernel has no IPv6.
	sockets, err := n.Exec(ctx, nil, "cat", "/proc/net/tcp", "/proc/net/tcp6")
	for _, port := range ports {
		// A socket that listens has no peer, and the state 0A.
		if !regexp.MustCompile(fmt.Sprintf(`:%04X 0+:0000 0A `, port)).Match(sockets) {
			return errors.Join(fmt.Errorf("nothing listens on port %d of %s", port, n.name), err)
		}
	}
	return nil
}

var bootedPattern = regexp.MustCompile(`Reached target .*Basic System`)

// checkBooted reads the console, and runs nothing on the node. On cgroup v2, a command that joins the container's root
// group before systemd has left it keeps systemd from handing any controller down.
func (n *node) checkBooted(ctx context.Context) error {
	const shownBytes = 300
	running, _ := n.engine.Ask(ctx, "inspect", "--format", "{{.State.Running}}", n.name)
	console, err := n.engine.Ask(ctx, "logs", n.name)
	if err != nil || bootedPattern.MatchString(console) {
		return err
	}
	end := console[max(len(console)-shownBytes, 0):]
	if running == "false" {
		return timeout.Final(fmt.Errorf("%s did not boot; its image needs systemd: %s", n.name, end))
	}
	return fmt.Errorf("systemd has not started on %s: %s", n.name, end)
}
