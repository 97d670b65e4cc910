package process

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/gauntlet-e2e/gauntlet/internal/base/logfile"
)

// Supervise starts a server that writes to a log. If it ends other than by stop, fail gets an error with the end of that log.
func Supervise(command *exec.Cmd, logPath string, fail func(error)) (stop func() error, _ error) {
	log, err := logfile.Open(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	command.Stdout = log
	command.Stderr = log
	running, err := Start(command, syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	var isStopped atomic.Bool
	go func() {
		_ = running.Wait() // the state says the same, and also covers a clean exit
		if !isStopped.Load() {
			fail(fmt.Errorf("%s ended (%s); the end of its log: %s", filepath.Base(command.Path), command.ProcessState, logfile.Tail(logPath)))
		}
	}()
	return func() error {
		isStopped.Store(true)
		return running.Kill()
	}, nil
}
