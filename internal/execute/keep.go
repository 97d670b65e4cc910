package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"slices"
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

// keepCluster makes a worker stay with its cluster until gauntlet down signals it or the cluster dies.
// It announces the cluster and then closes the pipe to its parent, which lets the parent exit.
func keepCluster(ctx context.Context, session *runner.Session, announce func(ledger.Record), parent io.Closer) error {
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
		return nil, untestedUnlessTaken(err)
	}
	activity := screen.Activity(job.Group.Title())
	kept, err := superviseWorker(interrupts, job, activity.Update, nil)
	activity.Close()
	if _, isBadInput := errors.AsType[badInput](err); isBadInput {
		return nil, err
	}
	if kept == nil {
		return nil, exit.Untested(cmp.Or(err, errInterrupted))
	}
	return kept, nil
}

// checkKept refuses a plan with a case that asks for another cluster than the kept one.
func (e *Execution) checkKept(planned planner.Plan) error {
	for _, group := range planned.Groups {
		if e.kept.Name != "" && group.Name != e.kept.Group {
			return fmt.Errorf("%s is for another cluster (%s, with its exemptions and settings) than %s (%s); give gauntlet up the same flags or the same case",
				group.Cases[0].ID(), group.Title(), e.kept.Name, e.kept.Title)
		}
	}
	return nil
}

// SelectKept returns the records of the named kept clusters, or of all kept clusters if there are no names.
func SelectKept(records []ledger.Record, names []string) ([]ledger.Record, error) {
	kept := slices.DeleteFunc(records, func(record ledger.Record) bool { return record.Kubeconfig == "" })
	var keptNames []string
	for _, record := range kept {
		keptNames = append(keptNames, record.Name)
	}
	for _, name := range names {
		if len(kept) == 0 {
			return nil, fmt.Errorf("no kept cluster is named %q, and there is none; start one with gauntlet up", name)
		}
		if !slices.Contains(keptNames, name) {
			return nil, fmt.Errorf("no kept cluster is named %q; the kept ones are %v", name, keptNames)
		}
	}
	return slices.DeleteFunc(kept, func(record ledger.Record) bool { return len(names) > 0 && !slices.Contains(names, record.Name) }), nil
}

// UseKept makes the named cluster from gauntlet up the only one that cases run on.
func (e *Execution) UseKept(name string) error {
	records, err := e.Settings.Ledger.Records()
	if err == nil {
		records, err = SelectKept(records, []string{name})
	}
	switch {
	case err != nil:
		return fmt.Errorf("--cluster: %w", err)
	case records[0].Provider != e.Settings.Kept.Name() || records[0].Group == "":
		return fmt.Errorf("--cluster: %s is not a local cluster from gauntlet up; start one, or use this one with --provider existing", name)
	case !records[0].OwnerLives():
		return exit.Untested(fmt.Errorf("the cluster %s has died; run gauntlet clean, and start another", name))
	}
	e.kept = records[0]
	e.Settings.Kept.Kubeconfig = e.kept.Kubeconfig
	e.Candidates = []cluster.Provider{e.Settings.Kept}
	return nil
}
