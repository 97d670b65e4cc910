package kind

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// node is a container that runs a kubelet. The container and the Node object have the same name.
type node struct {
	engine engine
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
	if len(command) == 0 {
		return fmt.Errorf("no command was given to run on %s", n.name)
	}
	arguments := []string{"exec"}
	if input != nil {
		arguments = append(arguments, "--interactive")
	}
	if err := n.engine.stream(ctx, input, output, append(append(arguments, n.name), command...)...); err != nil {
		return fmt.Errorf("%s on %s: %w", command[0], n.name, err)
	}
	return nil
}

// nodeFiles are contents by absolute path.
type nodeFiles map[string]string

// write creates files that only root can read. A mount would not reach a remote engine, and would need SELinux labels.
func (n node) write(ctx context.Context, files nodeFiles) error {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	var faults []error
	for path, content := range files {
		faults = append(faults, writer.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o600, Size: int64(len(content))}))
		_, err := io.WriteString(writer, content)
		faults = append(faults, err)
	}
	if err := errors.Join(append(faults, writer.Close())...); err != nil {
		return fmt.Errorf("packing files for %s: %w", n.name, err)
	}
	return n.stream(ctx, &archive, nil, "tar", "--extract", "--touch", "--file=-", "--directory=/")
}
