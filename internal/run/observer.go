package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// observer finds out what became of a step's workloads.
type observer struct {
	*workspace
	guard     *guard
	releases  *releases
	rehearsal *rehearsal
	hearing   *hearing
	denials   *denials
	nodes     *nodeQuery
	agent     Agent

	stepCount int
	// isAlone is set for a case that has the cluster to itself, so that any new workload is its own.
	isAlone bool
	scope   observe.Scope
	stable  observe.Stable
}

func (o *observer) observe(ctx context.Context, expect verdict.Expectation) (result.Observation, error) {
	report, err := o.guard.Watcher.Await(ctx, o.query(expect))
	if err != nil {
		return result.Observation{}, err
	}
	if err := o.addConnection(ctx, report.Findings); err != nil {
		return result.Observation{}, err
	}
	if report, err = o.complete(ctx, o.releases.hooks.With(report), completion{wantsReady: expect.State == result.Ready}); err != nil {
		return result.Observation{}, err
	}
	if state := report.Observation().State; state == result.Ready || state == result.Admitted {
		report.Findings = append(report.Findings, o.releases.failures()...)
	}
	if o.denials.reader != nil && expect.NeedsRunningPods() {
		o.denials.findings[len(o.journal.result.Steps)] = report.Findings
		if err := o.denials.addTo(ctx, report.Findings); err != nil {
			return result.Observation{}, err
		}
	}
	o.guard.addNotReached(report.Findings)
	observation := report.Observation()
	if report.TimedOut {
		if err := o.guard.blameCluster(ctx, observation.Reason); err != nil {
			return result.Observation{}, err
		}
	}
	err = o.guard.addExempted(ctx, &observation, report.Findings)
	return observation, err
}

// glance observes admission alone, and waits for no operator. A pod that is slow to come is rehearsed, since it may be waiting for a later step.
func (o *observer) glance(ctx context.Context) (result.Observation, error) {
	query := o.query(verdict.Expectation{State: result.Admitted})
	query.Awaited = nil
	query.ExpectAddition = false
	query.Timeouts.Settle = query.Timeouts.CatchUp
	report, err := o.guard.Watcher.Await(ctx, query)
	if err == nil {
		report, err = o.complete(ctx, o.releases.hooks.With(report), completion{rehearsesStuck: true})
	}
	if err != nil {
		return result.Observation{}, err
	}
	o.guard.addNotReached(report.Findings)
	observation := report.Observation()
	err = o.guard.addExempted(ctx, &observation, report.Findings)
	return observation, err
}

func (o *observer) query(expect verdict.Expectation) observe.Query {
	query := observe.Query{
		Applied: slices.DeleteFunc(o.deployment.Current(), func(applied deploy.Applied) bool {
			return applied.Stored.Body != nil && o.releases.judged[applied.Stored.Body.GetUID()]
		}),
		Superseded: func(uid types.UID) bool { return o.deployment.Superseded(uid) || o.releases.judged[uid] },
		Later:      len(o.journal.result.Steps) > 0, Timeouts: o.Timeouts,
	}
	if !o.RunsPods() {
		return query
	}
	query.Stable = o.stable
	query.Timeouts.StableFor = cmp.Or(expect.StableFor, query.Timeouts.StableFor)
	o.scope.Namespaces = o.deployment.NamespaceNames()
	o.scope.Everywhere = o.isAlone
	// Others add workloads to the user's own cluster, so only those count that can be told to be the case's.
	if o.Cluster.Traits().Borrowed {
		o.scope.Namespaces = o.deployment.OwnNamespaces()
		o.scope.Everywhere = false
		if slices.ContainsFunc(query.Applied, mayAddWorkloads) {
			o.journal.skipCheck("workloads that an operator adds", "outside the namespaces that the case created, only those that expect names were judged")
		}
		o.scope.Named = append(o.scope.Named, expect.Workloads...)
		for _, entry := range expect.Violations {
			o.scope.Named = append(o.scope.Named, entry.Workload)
		}
	}
	query.Ready = expect.NeedsRunningPods()
	query.Scope = o.scope
	query.RunningOn = o.nodes.runningOn
	o.denials.explainIn(&query)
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
			slices.ContainsFunc(o.releases.hooks.Findings, func(hook observe.Finding) bool { return id == "" || hook.Workload.Workload == id })
	})
	query.ExpectAddition = len(o.newCustomResources()) > 0 && !slices.ContainsFunc(query.Awaited, func(id string) bool { return id != "" }) &&
		len(expect.Workloads) == 0
	return query
}

func mayAddWorkloads(applied deploy.Applied) bool {
	return slices.Contains([]manifest.Role{manifest.Custom, manifest.Definition, manifest.Callout, manifest.ClusterGrant}, applied.Object.Role()) ||
		applied.Object.Body.GetKind() == "RoleBinding"
}

// newCustomResources are those that this step has created, and for which an operator may make a pod.
func (o *observer) newCustomResources() []deploy.Applied {
	return slices.DeleteFunc(o.deployment.Current(), func(applied deploy.Applied) bool {
		return applied.Earlier || applied.Stored.Body == nil || applied.Object.Role() != manifest.Custom || !account.MayMakePods(applied.Object)
	})
}

// complete adds to what the controllers did all that they cannot show, and enters the outcome in the books.
func (o *observer) complete(ctx context.Context, report observe.Report, wanted completion) (_ observe.Report, err error) {
	bound := o.Timeouts.Apply*time.Duration(1+len(report.Findings)/objectsPerBound) + o.Timeouts.Settle
	ctx, cancel := timeout.Within(ctx, bound, "judging the pods that no controller made")
	defer cancel()
	o.noteNamespaces()
	if report.Findings, err = o.rehearsal.rehearseIdle(ctx, report.Findings, wanted); err != nil {
		return report, err
	}
	if report.Findings, err = o.rehearsal.rehearseTemplates(ctx, report.Findings, wanted); err != nil {
		return report, err
	}
	if isLastStep := len(o.journal.result.Steps)+1 >= o.stepCount; isLastStep {
		if report.Findings, err = o.releases.rehearseLater(ctx, report.Findings); err != nil {
			return report, err
		}
	}
	if report.Findings, err = o.hearing.hearWebhooks(ctx, report.Findings); err != nil {
		return report, err
	}
	if err := o.hearing.hearPolicies(ctx, &report); err != nil {
		return report, err
	}
	if o.guard.isNearestSCC {
		err = o.guard.stage().NarrowToNearestSCC(ctx, report.Findings)
	}
	for _, finding := range report.Findings {
		o.books.Judged[finding.Workload.Workload] = true
	}
	return report, err
}

// addConnection holds an agent that is Ready to what its server says, since the pod is Ready whenever its process is up.
func (o *observer) addConnection(ctx context.Context, findings []observe.Finding) error {
	applied := o.deployment.Current()
	index := slices.IndexFunc(findings, func(finding observe.Finding) bool {
		return finding.State == result.Ready && slices.ContainsFunc(applied, func(one deploy.Applied) bool {
			return o.agent.Is(one.Object) && one.Object.ID() == finding.Workload.Workload
		})
	})
	if index < 0 {
		return nil
	}
	notChecked, err := o.agent.Confirm(ctx, &findings[index].Workload)
	for _, one := range notChecked {
		o.journal.skipCheck(one.Object, one.Reason)
	}
	return err
}
