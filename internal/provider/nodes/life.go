package nodes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// Life lasts until a part of a cluster dies, or the cluster is stopped.
type Life struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	failure  chan error
	progress progress.Func
}

// NewLife outlasts the context of the start.
func NewLife(ctx context.Context, report progress.Func) *Life {
	l := &Life{failure: make(chan error, 1), progress: report}
	l.ctx, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	return l
}

// Context ends with the life, and has its cause.
func (l *Life) Context() context.Context {
	return l.ctx
}

// Failure receives the cause of the first death.
func (l *Life) Failure() <-chan error {
	return l.failure
}

// Fail records a death. What dies because of End is no failure.
func (l *Life) Fail(cause error) {
	if l.ctx.Err() != nil {
		return
	}
	l.end(cause)
	select {
	case l.failure <- context.Cause(l.ctx):
	default:
	}
}

// End is for a cluster that is stopped on purpose.
func (l *Life) End() {
	l.end(errors.New("the cluster was stopped"))
}

// Step is one part of a change to a cluster. Its task completes "while ...".
type Step struct {
	Task string
	Run  func(context.Context) error
}

// Perform runs steps in order. The cluster's death ends them, and is then the error.
func (l *Life) Perform(ctx context.Context, bound time.Duration, what string, steps ...Step) error {
	ctx, cancel := timeout.Within(ctx, bound, what)
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	for _, step := range steps {
		l.progress.Begin(step.Task)
		if err := step.Run(ctx); err != nil {
			if cause := context.Cause(l.ctx); cause != nil {
				return cause
			}
			if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
				err = cause
			}
			return fmt.Errorf("%s: %w", step.Task, err)
		}
	}
	return nil
}

// OnEach works on nodes at the same time.
func OnEach[N cluster.Node](ctx context.Context, nodes []N, work func(context.Context, N) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error { return work(ctx, node) })
	}
	return group.Wait()
}

// Abandon removes a cluster whose start has failed, even if the context has ended, and returns the start's error.
func Abandon(ctx context.Context, failed cluster.Cluster, bound time.Duration, cause error) error {
	ctx, cancel := timeout.Within(context.WithoutCancel(ctx), bound, "removing the nodes")
	defer cancel()
	if err := failed.Stop(ctx); err != nil {
		return errors.Join(cause, err, cluster.ErrLeftovers)
	}
	return cause
}
