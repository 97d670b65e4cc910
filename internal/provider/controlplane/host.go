package controlplane

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
)

// Host is this machine, for reading back the control plane in a work folder.
type Host string

func (h Host) Exec(ctx context.Context, input io.Reader, arguments ...string) ([]byte, error) {
	var output, complaint bytes.Buffer
	command := exec.Command(arguments[0], arguments[1:]...)
	command.Stdin = input
	command.Stdout = &output
	command.Stderr = &complaint
	command.Env = append(command.Environ(), "CONTROL_PLANE_FOLDER="+string(h))
	if err := process.Run(ctx, command); err != nil {
		return output.Bytes(), fmt.Errorf("%s: %w: %s", arguments[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return output.Bytes(), nil
}
