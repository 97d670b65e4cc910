package nodes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// Life is the lifetime of a cluster. It ends when a component dies or the cluster is stopped.
type Life struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	failure  chan error
	progress progress.Func
}

// NewLife begins a life, which does not end with the given context.
func NewLife(ctx context.Context, report progress.Func) *Life {
	l := &Life{failure: make(chan error, 1), progress: report}
	l.ctx, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	return l
}

// Context ends with the life, and has its cause.
func (l *Life) Context() context.Context {
	return l.ctx
}

// Failure receives the cause of the first failure.
func (l *Life) Failure() <-chan error {
	return l.failure
}

// Fail ends the life with a failure. It does nothing after End, when components are expected to die.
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

// End ends the life of a cluster that is being stopped on purpose.
func (l *Life) End() {
	l.end(errors.New("the cluster was stopped"))
}

// Step is one part of a change to a cluster. Its task completes "while ...".
type Step struct {
	Task string
	Run  func(context.Context) error
}

// Perform runs steps in order. If the cluster fails meanwhile, it stops and returns that failure.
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
			return fmt.Errorf("%s: %w", step.Task, timeout.Cause(ctx, err))
		}
	}
	return nil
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
