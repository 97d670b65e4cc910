package execute

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/prove"
)

// liveCluster is a cluster that stays up from one run to the next. It belongs to this process, since a worker's start would take longer
// than a case does.
type liveCluster struct {
	// session is nil while there is no cluster.
	session *runner.Session
	// tidying removes the last case's objects, or replaces the cluster if that cannot be done.
	tidying sync.WaitGroup
	fault   error
}

// KeepClustersUp makes later runs leave their clusters running for the next. The function that it returns stops them.
func (e *Execution) KeepClustersUp() (stop func() error) {
	e.live = map[string]*liveCluster{}
	return func() error { return e.stopClustersExcept(nil) }
}

// readyClusters makes sure that each group has an entry, so that the groups can run at once.
func (e *Execution) readyClusters(groups []plan.Group) {
	for _, group := range groups {
		if e.live != nil && e.live[group.Name] == nil {
			e.live[group.Name] = &liveCluster{}
		}
	}
}

// stopClustersExcept stops the clusters that none of the groups is for.
func (e *Execution) stopClustersExcept(groups []plan.Group) error {
	var faults []error
	for name, live := range e.live {
		if !slices.ContainsFunc(groups, func(group plan.Group) bool { return group.Name == name }) {
			live.tidying.Wait()
			live.close(context.Background())
			faults = append(faults, live.fault)
			delete(e.live, name)
		}
	}
	return errors.Join(faults...)
}

func (l *liveCluster) close(ctx context.Context) {
	if l.session != nil {
		l.fault = errors.Join(l.fault, l.session.Close(ctx))
		l.session = nil
	}
}

// run runs a job's cases one after another. It returns as soon as the last has its result, and cleans up after that.
func (l *liveCluster) run(ctx context.Context, job workerJob, onProgress progress.Func, record func(result.Result)) error {
	options, err := job.runnerOptions()
	if err != nil {
		return err
	}
	// The session outlasts this run's display and its hold on the artifacts folder.
	var isShown atomic.Bool
	isShown.Store(true)
	defer isShown.Store(false)
	options.Artifacts = ""
	options.Progress = func(event progress.Event) {
		if isShown.Load() {
			onProgress(event)
		}
	}
	for _, c := range job.Group.Cases {
		l.tidying.Wait()
		if l.session == nil && err == nil {
			l.session, err = runner.Open(ctx, job.Group, options)
		}
		if err != nil {
			unstarted := prove.Unstarted(planner.Blank(job.Group, c), job.Group, c, timeout.Cause(ctx, err))
			unstarted.Artifacts = ""
			record(unstarted)
			continue
		}
		outcome, cleanup := l.session.Run(ctx, c)
		record(outcome)
		l.tidying.Go(func() {
			if cleanup(ctx) != nil {
				l.close(ctx)
				l.session, _ = runner.Open(ctx, job.Group, options) // if this fails, the next case tries again and reports it
			}
		})
	}
	return nil
}
