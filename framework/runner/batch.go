package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/prove"
	"github.com/gauntlet-e2e/gauntlet/internal/run"
)

const concurrentCases = 16

// RunGroup runs a group's cases, as many at once as cannot see each other, and stops the cluster.
// It calls report once for every case, whatever happens, and from several goroutines.
// The error is about stopping the cluster, or handing it back.
func RunGroup(ctx context.Context, group plan.Group, options Options, report func(result.Result)) error {
	waiting := inRunningOrder(group.Cases)
	var faults []error
	for len(waiting) > 0 {
		session, err := Open(ctx, group, options)
		if err != nil {
			for _, c := range waiting {
				report(prove.Unstarted(planner.Blank(group, c.Case), group, c.Case, timeout.Cause(ctx, err)))
			}
			break
		}
		options.Progress.Begin("running cases")
		cases := &batch{session: session, report: report}
		waiting = cases.run(ctx, waiting)
		if !cases.discarded {
			faults = append(faults, cases.handBack(ctx))
		}
		if options.Keep != nil && len(waiting) == 0 && ctx.Err() == nil && session.life.Err() == nil {
			options.Keep(session)
			break
		}
		faults = append(faults, session.Close(ctx))
	}
	return errors.Join(faults...)
}

type waitingCase struct {
	scenario.Case
	footprint planner.Footprint
}

// inRunningOrder puts last the cases that need the whole cluster, since it often has to be discarded after them.
func inRunningOrder(cases []scenario.Case) []waitingCase {
	var sharing, alone []waitingCase
	for _, c := range cases {
		if footprint := planner.FootprintOf(c); footprint.Whole {
			alone = append(alone, waitingCase{Case: c, footprint: footprint})
		} else {
			sharing = append(sharing, waitingCase{Case: c, footprint: footprint})
		}
	}
	return append(sharing, alone...)
}

// batch runs as many of a group's cases as it can on one session.
type batch struct {
	session *Session
	report  func(result.Result)
	// allStarted lets the last cases skip their clean-up, if the cluster is about to be stopped.
	allStarted atomic.Bool
	// discarded is set once a case could not be cleaned up.
	discarded bool
	// emptied are the finished cases whose namespaces stay until another case needs the names. The server delays an event in a deleted
	// namespace by 50 ms, and with it that controller's later events, from which other cases learn of refusals.
	emptied []finishedCase
}

type finishedCase struct {
	waitingCase
	// run is nil for a case that skipped its clean-up.
	run        *run.Case
	cleanupErr error
}

// run returns the cases that it did not start, because the cluster had to be discarded.
func (b *batch) run(ctx context.Context, waiting []waitingCase) []waitingCase {
	running := map[string]planner.Footprint{}
	finished := make(chan finishedCase)
	for {
		for !b.discarded && len(running) < concurrentCases {
			taken := slices.Collect(maps.Values(running))
			index := slices.IndexFunc(waiting, func(c waitingCase) bool { return !slices.ContainsFunc(taken, c.footprint.Overlaps) })
			if index < 0 {
				break
			}
			next := waiting[index]
			if err := b.removeNamespaces(ctx, next.footprint); err != nil {
				b.discard(ctx, err, len(waiting))
				break
			}
			waiting = slices.Delete(waiting, index, index+1)
			running[next.ID()] = next.footprint
			b.allStarted.Store(len(waiting) == 0)
			go func() { finished <- b.runCase(ctx, next) }()
		}
		if len(running) == 0 {
			return waiting
		}
		done := <-finished
		delete(running, done.ID())
		if done.cleanupErr != nil {
			b.discard(ctx, fmt.Errorf("%s: %w", done.ID(), done.cleanupErr), len(waiting))
		} else if done.run != nil {
			b.emptied = append(b.emptied, done)
		}
	}
}

func (b *batch) discard(ctx context.Context, cause error, waiting int) {
	traits := b.session.site.Cluster.Traits()
	if !b.discarded && ctx.Err() == nil && (waiting > 0 || traits.MarkClean != nil) && !traits.UserOwned {
		b.session.options.Progress.Begin("discarding the cluster after " + cause.Error())
	}
	b.discarded = true
}

func (b *batch) runCase(ctx context.Context, c waitingCase) finishedCase {
	done := b.session.run(ctx, c.Case, b.session.pathOf(c.Case))
	b.report(done.Result)
	if b.allStarted.Load() && b.session.site.Cluster.Traits().MarkClean == nil {
		return finishedCase{waitingCase: c}
	}
	return finishedCase{waitingCase: c, run: done, cleanupErr: b.session.onLiveCluster(ctx, done.Empty)}
}

// removeNamespaces removes the namespaces of the finished cases that overlap a footprint.
func (b *batch) removeNamespaces(ctx context.Context, footprint planner.Footprint) error {
	var removing errgroup.Group
	removing.SetLimit(concurrentCases)
	b.emptied = slices.DeleteFunc(b.emptied, func(done finishedCase) bool {
		if !done.footprint.Overlaps(footprint) {
			return false
		}
		removing.Go(func() error {
			if err := b.session.onLiveCluster(ctx, done.run.RemoveNamespaces); err != nil {
				return fmt.Errorf("%s: %w", done.ID(), err)
			}
			return nil
		})
		return true
	})
	return removing.Wait()
}

// handBack removes the cases' namespaces from a cluster that outlasts the run.
func (b *batch) handBack(ctx context.Context) error {
	if b.session.site.Cluster.Traits().MarkClean != nil || b.session.options.Keep != nil {
		if err := b.removeNamespaces(ctx, planner.Footprint{Whole: true}); err != nil {
			return err
		}
	}
	return b.session.handBack(ctx)
}
