package controlplane

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
)

// Host is this machine as a cluster.Machine. Its value is the work folder of a control plane.
type Host string

// Exec runs a command with the work folder in CONTROL_PLANE_FOLDER, and returns its standard output.
func (h Host) Exec(ctx context.Context, input io.Reader, arguments ...string) ([]byte, error) {
	var output, stderr bytes.Buffer
	command := exec.Command(arguments[0], arguments[1:]...)
	command.Stdin = input
	command.Stdout = &output
	command.Stderr = &stderr
	command.Env = append(command.Environ(), "CONTROL_PLANE_FOLDER="+string(h))
	if err := process.Run(ctx, command); err != nil {
		return output.Bytes(), fmt.Errorf("%s: %w: %s", arguments[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return output.Bytes(), nil
}
