package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// supervise turns a worker into the keeper of its cluster, until gauntlet down signals it or the cluster dies.
// It announces the cluster and then hangs up, which lets the parent end.
func supervise(ctx context.Context, session *runner.Session, announce func(ledger.Record), parent io.Closer) error {
	// The run is over, and its end must not end the cluster.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	signal.Ignore(syscall.SIGHUP)
	record, err := session.Keep()
	if err == nil {
		announce(record)
		err = parent.Close()
	}
	if err == nil {
		session.Wait(ctx)
	}
	return errors.Join(err, session.Close(ctx))
}

// keptAdvice says how to use a kept cluster, and how to end it.
func keptAdvice(record ledger.Record) string {
	return fmt.Sprintf("Kept %s (%s):\n  export KUBECONFIG=%s\n  gauntlet down %s",
		record.Name, record.Title, report.Command([]string{record.Kubeconfig}), record.Name)
}
