package bake

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
)

const errorLines = 5

// Output runs a command and returns what it printed. The error has the end of its standard error.
func Output(ctx context.Context, command *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	command.Stdout = &stdout
	command.Stderr = &stderr
	if err := process.Run(ctx, command); err != nil {
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		return "", fmt.Errorf("%s: %w: %s", filepath.Base(command.Path), err, strings.Join(lines[max(0, len(lines)-errorLines):], "; "))
	}
	return stdout.String(), nil
}
