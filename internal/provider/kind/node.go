package kind

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"

	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

// node is a container that runs a kubelet. The container and the Node object have the same name.
type node struct {
	engine engine.Engine
	name   string
	// role is kind's suffix of the name: control-plane, worker, worker2 and so on.
	role    string
	address string
}

const controlPlaneRole = "control-plane"

func (n node) Name() string {
	return n.name
}

func (n node) Exec(ctx context.Context, input io.Reader, command ...string) ([]byte, error) {
	var output bytes.Buffer
	err := n.stream(ctx, input, &output, command...)
	return output.Bytes(), err
}

func (n node) run(ctx context.Context, command ...string) error {
	return n.stream(ctx, nil, nil, command...)
}

func (n node) stream(ctx context.Context, input io.Reader, output io.Writer, command ...string) error {
	return n.engine.Exec(ctx, n.name, input, output, command...)
}

func (n node) RestartRuntime(ctx context.Context, umask fs.FileMode) error {
	err := nodes.Write(ctx, n, nodes.Files{"/etc/systemd/system/containerd.service.d/zz-umask.conf": fmt.Sprintf("[Service]\nUMask=%04o\n", umask)})
	if err == nil {
		err = n.run(ctx, "systemctl", "daemon-reload")
	}
	if err == nil {
		err = n.run(ctx, "systemctl", "restart", "containerd")
	}
	return err
}
