package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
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

// KeptAdvice says how to use a kept cluster, and how to end it.
func KeptAdvice(record ledger.Record) string {
	return fmt.Sprintf("Kept %s (%s):\n  export KUBECONFIG=%s\n  gauntlet down %s",
		record.Name, record.Title, report.Command([]string{record.Kubeconfig}), record.Name)
}

// StartKept starts and proves the cluster that a case asks for, and leaves it running.
func StartKept(interrupts Interrupts, wanted scenario.Case, candidates []cluster.Provider, settings Settings, output display.Format) (*ledger.Record, error) {
	planned, err := planner.Make([]scenario.Case{wanted}, planner.Describe(interrupts.Stop, candidates...))
	if err != nil {
		return nil, exit.Untested(err)
	}
	if len(planned.Groups) == 0 {
		return nil, exit.Untested(errors.New(planned.Unrun[0].Reason))
	}
	job := workerJob{Group: planned.Groups[0], Settings: settings}
	job.Group.Cases = nil
	job.Keep = true

	screen := display.New(output, settings.Artifacts)
	defer screen.Close()
	folder, err := Claim(interrupts.Stop, settings.Artifacts, screen)
	if err != nil {
		return nil, err
	}
	defer folder.Release()
	folder.HasKeptCluster = true
	if err := folder.Reopen(clusterDirs(planned.Groups)...); err != nil {
		return nil, unlessTaken(err)
	}
	activity := screen.Activity(job.Group.Title())
	kept, err := superviseWorker(interrupts, job, activity.Update, nil)
	activity.Close()
	if kept == nil {
		return nil, exit.Untested(cmp.Or(err, errInterrupted))
	}
	return kept, nil
}
