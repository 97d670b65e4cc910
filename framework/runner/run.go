package runner

import (
	"cmp"
	"context"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/run"
)

// Cleanup removes a case's objects. After an error, no other case may use the cluster.
type Cleanup func(context.Context) error

// Run takes a case to its verdict, and leaves its objects in the cluster until Cleanup is called.
// Cases may run at once if they have no namespace or cluster-wide object in common.
func (s *Session) Run(ctx context.Context, c scenario.Case) (result.Result, Cleanup) {
	done := s.run(ctx, c, cmp.Or(c.JudgeBy, result.Controllers))
	done.Share()
	return done.Result, func(ctx context.Context) error {
		if err := s.onLiveCluster(ctx, done.Empty); err != nil {
			return err
		}
		return s.onLiveCluster(ctx, done.RemoveNamespaces)
	}
}

// pathOf chooses the real controllers wherever pods run, or someone else will look at the cluster.
func (s *Session) pathOf(c scenario.Case) result.Path {
	if s.site.RunsPods() || s.site.Cluster.Traits().UserOwned || s.options.Keep != nil {
		return result.Controllers
	}
	return planner.PathOf(c)
}

func (s *Session) run(ctx context.Context, c scenario.Case, path result.Path) *run.Case {
	ctx, release := s.whileAlive(ctx)
	defer release()
	return run.Do(ctx, run.Job{
		Case: c, Path: path, Blank: planner.Blank(s.group, c), NeedsNode: planner.Needs(c).Has(capability.Node), IsAlone: planner.FootprintOf(c).Whole,
		Site: s.site, Group: s.group, Hardening: s.hardening, Prove: s.target().Admission,
		Agent: s.rancher.NewConnection(), Evidence: s.evidence.NewCase(c.ID()),
	})
}

// onLiveCluster runs work with a context that ends if the cluster dies.
func (s *Session) onLiveCluster(ctx context.Context, work func(context.Context) error) error {
	ctx, release := s.whileAlive(ctx)
	defer release()
	return work(ctx)
}
