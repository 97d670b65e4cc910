// Package process runs programs so that they cannot outlive this process.
package process

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// Process is a running program and all that it starts.
type Process struct {
	command *exec.Cmd
	done    chan struct{}
	err     error
	// signalling is held while a signal is sent, so that none goes to a process group that has ended and whose ID may be reused.
	signalling sync.Mutex
}

// Start runs a command in a process group of its own, where a terminal's Ctrl-C does not reach it.
// On Linux the kernel sends it onOrphaned if this process dies.
func Start(command *exec.Cmd, onOrphaned syscall.Signal) (*Process, error) {
	command.SysProcAttr = attributes(onOrphaned)
	p := &Process{command: command, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel watches the thread that forked, so that thread must live as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := command.Start()
		started <- err
		if err != nil {
			return
		}
		p.err = command.Wait()
		p.signalling.Lock()
		defer p.signalling.Unlock()
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", filepath.Base(command.Path), err)
	}
	return p, nil
}

// Wait returns when the program has ended, with the reason if it failed.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends the program's process group and waits for the program.
func (p *Process) Kill() error {
	if err := p.signalGroup(); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("killing %s: %w", filepath.Base(p.command.Path), err)
	}
	<-p.done
	return nil
}

func (p *Process) signalGroup() error {
	p.signalling.Lock()
	defer p.signalling.Unlock()
	select {
	case <-p.done:
		return nil
	default:
		return syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL)
	}
}

// Run runs a command to its end. If the context ends first, the command and all that it started are killed.
func Run(ctx context.Context, command *exec.Cmd) error {
	running, err := Start(command, syscall.SIGKILL)
	if err != nil {
		return err
	}
	select {
	case <-running.done:
		return running.Wait()
	case <-ctx.Done():
		return errors.Join(context.Cause(ctx), running.Kill())
	}
}

// Output is Run for a command whose standard output is wanted, even if it fails. The error has the end of its standard error.
func Output(ctx context.Context, command *exec.Cmd) (string, error) {
	const errorLines = 5

	var stdout, stderr strings.Builder
	command.Stdout = &stdout
	command.Stderr = &stderr
	err := Run(ctx, command)
	if err != nil {
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		err = fmt.Errorf("%s: %w: %s", filepath.Base(command.Path), err, strings.Join(lines[max(0, len(lines)-errorLines):], "; "))
	}
	return stdout.String(), err
}
