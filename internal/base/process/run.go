package process

import (
	"context"
	"errors"
	"os/exec"
	"syscall"
)

// Run runs a command to its end. If the context ends first, the command and all that it started are killed.
func Run(ctx context.Context, command *exec.Cmd) error {
	running, err := Start(command, syscall.SIGKILL)
	if err != nil {
		return err
	}
	select {
	case <-running.Done():
		return running.Wait()
	case <-ctx.Done():
		return errors.Join(context.Cause(ctx), running.Kill())
	}
}
