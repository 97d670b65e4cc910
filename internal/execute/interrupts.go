package execute

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

var errInterrupted = errors.New("the run was interrupted before this case finished")

// Interrupts has a context for each of the first two signals that tell gauntlet to stop.
type Interrupts struct {
	// Stop ends at the first signal: clean up, and write the results so far.
	Stop context.Context
	// kill ends at the second: do not wait for clusters to stop by themselves.
	kill context.Context
}

// WatchInterrupts handles the signals for the rest of the process's life.
func WatchInterrupts(ctx context.Context) Interrupts {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	// Under nohup the signal is ignored, and must stay so.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	stop, cancelStop := context.WithCancelCause(ctx)
	kill, cancelKill := context.WithCancelCause(ctx)
	go func() {
		<-signals
		cancelStop(errInterrupted)
		<-signals
		cancelKill(errInterrupted)
	}()
	return Interrupts{Stop: stop, kill: kill}
}
