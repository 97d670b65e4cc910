package specs

import (
	"context"
	"errors"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
)

// runningGroup lets specs, which Ginkgo runs one after another, each await a case of a group that runs concurrently.
type runningGroup struct {
	results map[string]chan result.Result
	cancel  context.CancelCauseFunc
	stopped chan error
	// unawaited counts the cases whose results no spec has had.
	unawaited int
}

func startGroup(ctx context.Context, group plan.Group, options runner.Options, report func(result.Result)) *runningGroup {
	g := &runningGroup{results: map[string]chan result.Result{}, stopped: make(chan error, 1), unawaited: len(group.Cases)}
	for _, c := range group.Cases {
		g.results[c.ID()] = make(chan result.Result, 1)
	}
	ctx, g.cancel = context.WithCancelCause(ctx)
	go func() {
		g.stopped <- runner.RunGroup(ctx, group, options, func(outcome result.Result) {
			if report != nil {
				report(outcome)
			}
			g.results[outcome.ID] <- outcome
		})
	}()
	return g
}

func (g *runningGroup) await(ctx context.Context, id string) (result.Result, error) {
	select {
	case outcome := <-g.results[id]:
		g.unawaited--
		return outcome, nil
	case <-ctx.Done():
		return result.Result{}, context.Cause(ctx)
	}
}

// stop ends the cases that are left, and returns once the cluster is gone.
func (g *runningGroup) stop() error {
	interrupted := errors.New("the suite was interrupted")
	defer g.cancel(interrupted)
	if g.unawaited > 0 {
		g.cancel(interrupted)
	}
	return <-g.stopped
}
