package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

func (r *caseRun) observe(ctx context.Context, expect verdict.Expectation) (result.Observation, error) {
	report, err := r.current.watcher.Await(ctx, r.query(expect))
	if err != nil {
		return result.Observation{}, err
	}
	if err := r.addConnection(ctx, report.Findings); err != nil {
		return result.Observation{}, err
	}
	if report, err = r.complete(ctx, r.releases.hooks.With(report), completion{wantsReady: expect.State == result.Ready}); err != nil {
		return result.Observation{}, err
	}
	if state := report.Observation().State; state == result.Ready || state == result.Admitted {
		report.Findings = append(report.Findings, r.releases.failures()...)
	}
	if r.denials != nil && expect.NeedsRunningPods() {
		r.findings[len(r.result.Steps)] = report.Findings
		if err := r.addDenials(ctx, report.Findings); err != nil {
			return result.Observation{}, err
		}
	}
	r.addNotReached(report.Findings)
	observation := report.Observation()
	if report.TimedOut {
		if err := r.blameCluster(ctx, observation.Reason); err != nil {
			return result.Observation{}, err
		}
	}
	err = r.addExempted(ctx, &observation, report.Findings)
	return observation, err
}

// glance observes admission alone, and waits for no operator. A pod that is slow to come is rehearsed, since it may be waiting for a later step.
func (r *caseRun) glance(ctx context.Context) (result.Observation, error) {
	query := r.query(verdict.Expectation{State: result.Admitted})
	query.Awaited, query.ExpectAddition, query.Timeouts.Settle = nil, false, query.Timeouts.CatchUp
	report, err := r.current.watcher.Await(ctx, query)
	if err == nil {
		report, err = r.complete(ctx, r.releases.hooks.With(report), completion{rehearsesStuck: true})
	}
	if err != nil {
		return result.Observation{}, err
	}
	r.addNotReached(report.Findings)
	observation := report.Observation()
	err = r.addExempted(ctx, &observation, report.Findings)
	return observation, err
}

func (r *caseRun) query(expect verdict.Expectation) observe.Query {
	query := observe.Query{
		Applied: slices.DeleteFunc(r.deployment.Current(), func(applied deploy.Applied) bool {
			return applied.Stored.Body != nil && r.releases.judged[applied.Stored.Body.GetUID()]
		}),
		Superseded: func(uid types.UID) bool { return r.deployment.Superseded(uid) || r.releases.judged[uid] },
		Later:      len(r.result.Steps) > 0, Timeouts: r.options.Timeouts,
	}
	if !r.runsPods() {
		return query
	}
	query.Stable, query.Timeouts.StableFor = r.stable, cmp.Or(expect.StableFor, query.Timeouts.StableFor)
	r.scope.Namespaces, r.scope.Everywhere = r.deployment.NamespaceNames(), planner.FootprintOf(r.Case).Whole
	// Others add workloads to the user's own cluster, so only those count that can be told to be the case's.
	if r.cluster.Traits().Borrowed {
		r.scope.Namespaces, r.scope.Everywhere = r.deployment.OwnNamespaces(), false
		if slices.ContainsFunc(query.Applied, mayAddWorkloads) {
			r.skipCheck("workloads that an operator adds", "outside the namespaces that the case created, only those that expect names were judged")
		}
		r.scope.Named = append(r.scope.Named, expect.Workloads...)
		for _, entry := range expect.Violations {
			r.scope.Named = append(r.scope.Named, entry.Workload)
		}
	}
	query.Ready, query.Scope, query.RunningOn = expect.NeedsRunningPods(), r.scope, r.runningOn
	if r.denials != nil {
		query.Explain = r.denials.Explain
	}
	// Where something may add workloads, one that is expected is waited for.
	if slices.ContainsFunc(query.Applied, mayAddWorkloads) {
		query.Awaited = []string{""}
		for _, entry := range expect.Violations {
			query.Awaited = append(query.Awaited, entry.Workload)
		}
	}
	query.Awaited = append(query.Awaited, expect.Workloads...)
	query.Awaited = slices.DeleteFunc(query.Awaited, func(id string) bool {
		return slices.ContainsFunc(query.Applied, func(applied deploy.Applied) bool { return applied.Object.ID() == id }) ||
			slices.ContainsFunc(r.releases.hooks.Findings, func(hook observe.Finding) bool { return id == "" || hook.Workload.Workload == id })
	})
	query.ExpectAddition = len(r.newCustomResources()) > 0 && !slices.ContainsFunc(query.Awaited, func(id string) bool { return id != "" }) &&
		len(expect.Workloads) == 0
	return query
}

func mayAddWorkloads(applied deploy.Applied) bool {
	return slices.Contains([]manifest.Role{manifest.Custom, manifest.Definition, manifest.Callout, manifest.ClusterGrant}, applied.Object.Role()) ||
		applied.Object.Body.GetKind() == "RoleBinding"
}

// newCustomResources are those that this step has created, and for which an operator may make a pod.
func (r *caseRun) newCustomResources() []deploy.Applied {
	return slices.DeleteFunc(r.deployment.Current(), func(applied deploy.Applied) bool {
		return applied.Earlier || applied.Stored.Body == nil || applied.Object.Role() != manifest.Custom || !account.MayMakePods(applied.Object)
	})
}

func (r *caseRun) addExempted(ctx context.Context, observation *result.Observation, findings []observe.Finding) error {
	ctx, cancel := timeout.Within(ctx, r.options.Timeouts.Apply, "checking for exemptions")
	defer cancel()
	found, faults := make([][]violation.Violation, len(findings)), make([]error, len(findings))
	var asking errgroup.Group
	asking.SetLimit(concurrentCases)
	for i, finding := range findings {
		if finding.Pod != nil {
			asking.Go(func() error {
				if found[i], faults[i] = r.current.prover.WouldRefuse(ctx, finding.Pod, r.NearestSCC); errors.Is(faults[i], control.ErrInconclusive) {
					return nil
				}
				return faults[i]
			})
		}
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	for i, finding := range findings {
		if faults[i] != nil {
			observation.NotChecked = append(observation.NotChecked, result.NotChecked{Object: finding.Workload.Workload, Reason: faults[i].Error()})
		}
		observation.Exempted = append(observation.Exempted, violation.On(finding.Workload.Workload, found[i])...)
	}
	observation.Exempted = violation.Set(observation.Exempted)
	return nil
}
