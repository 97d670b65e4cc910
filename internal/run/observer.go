package run

import (
	"cmp"
	"context"
	"slices"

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
	guard       *guard
	releases    *releases
	rehearsal   *rehearsal
	prediction  *prediction
	policyCheck *policyCheck
	hearing     *hearing
	denials     *denials
	drops       *drops
	agent       Agent

	stepCount int
	// isAlone is set for a case that has the cluster to itself, so that any new workload is its own.
	isAlone bool
	scope   observe.Scope
	stable  observe.Stable
}

// observe waits for the step's workloads to settle, and returns how far each got.
func (o *observer) observe(ctx context.Context, expect verdict.Expectation) (result.Observation, error) {
	report, err := o.await(ctx, expect)
	if err != nil {
		return result.Observation{}, err
	}
	if report, err = o.complete(ctx, o.releases.hooks.With(report), rehearsalOptions{wantsReady: expect.State == result.Ready}); err != nil {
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
	return o.summarize(ctx, report)
}

// summarize turns a report into an observation, with the layers that each workload did not reach and the exemptions that it needed.
func (o *observer) summarize(ctx context.Context, report observe.Report) (result.Observation, error) {
	o.guard.addNotReached(report.Findings)
	observation := report.Observation()
	if report.TimedOut {
		if err := o.guard.checkClusterAlive(ctx, observation.Reason); err != nil {
			return result.Observation{}, err
		}
	}
	err := o.guard.addExempted(ctx, &observation, report.Findings)
	return observation, err
}

// observeAdmission is observe for a step with no expectation: it stops at admission, and waits for no operator. A pod that is slow to
// appear is sent as a dry run, since it may depend on a later step.
func (o *observer) observeAdmission(ctx context.Context) (result.Observation, error) {
	query := o.query(verdict.Expectation{State: result.Admitted})
	query.Awaited = nil
	query.ExpectAddition = false
	query.Timeouts.Settle = query.Timeouts.CatchUp
	report, err := o.guard.Watcher.Await(ctx, query)
	if err == nil {
		report, err = o.complete(ctx, o.releases.hooks.With(report), rehearsalOptions{rehearsesStuck: true})
	}
	if err != nil {
		return result.Observation{}, err
	}
	// This wait is short on purpose, so its end is no sign of a broken cluster.
	report.TimedOut = false
	return o.summarize(ctx, report)
}

func (o *observer) query(expect verdict.Expectation) observe.Query {
	query := observe.Query{
		Applied: slices.DeleteFunc(o.deployment.Current(), func(applied deploy.Applied) bool {
			return applied.Stored.Body != nil && o.releases.judged[applied.Stored.Body.GetUID()]
		}),
		Superseded:  func(uid types.UID) bool { return o.deployment.Superseded(uid) || o.releases.judged[uid] },
		IsLaterStep: len(o.journal.result.Steps) > 0, Timeouts: o.Timeouts,
	}
	if !o.RunsPods() {
		return query
	}
	query.Stable = o.stable
	query.Timeouts.StableFor = cmp.Or(expect.StableFor, query.Timeouts.StableFor)
	o.scope.Namespaces = o.deployment.NamespaceNames()
	o.scope.Everywhere = o.isAlone
	// On the user's own cluster, others add workloads too. Only those in the case's namespaces or named in expect count.
	if o.Cluster.Traits().UserOwned {
		o.scope.Namespaces = o.deployment.OwnNamespaces()
		o.scope.Everywhere = false
		if slices.ContainsFunc(query.Applied, mayAddWorkloads) {
			o.journal.addNotChecked("workloads that an operator adds", "outside the namespaces that the case created, only those that expect names were judged")
		}
	}
	o.scope.IsOthers = o.agent.InstallsIn
	o.scope.Named = append(o.scope.Named, expect.Workloads...)
	for _, entry := range expect.Violations {
		o.scope.Named = append(o.scope.Named, entry.Workload)
	}
	query.Ready = expect.NeedsRunningPods()
	query.Scope = o.scope
	query.RunningOn = o.runningOn
	query.Explain = o.denials.explain
	// If an operator or a webhook may add workloads, wait for those that the expectation names.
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

// complete adds what the controllers cannot show: dry runs of the pods that none made, and the answers of all policies. It records every
// workload as judged.
func (o *observer) complete(ctx context.Context, report observe.Report, options rehearsalOptions) (_ observe.Report, err error) {
	ctx, cancel := timeout.Within(ctx, o.applyBound(len(report.Findings))+o.Timeouts.Settle, "judging the pods that no controller made")
	defer cancel()
	o.noteNamespaces()
	if o.prediction != nil {
		report = report.With(o.prediction.take())
	}
	if report.Findings, err = o.rehearsal.rehearseIdle(ctx, report.Findings, options); err != nil {
		return report, err
	}
	if report.Findings, err = o.rehearsal.rehearseTemplates(ctx, report.Findings, options); err != nil {
		return report, err
	}
	if isLastStep := len(o.journal.result.Steps)+1 >= o.stepCount; isLastStep {
		if report.Findings, err = o.releases.rehearseLater(ctx, report.Findings); err != nil {
			return report, err
		}
	}
	report.Findings = o.policyCheck.askWebhooks(ctx, report.Findings)
	if err := o.hearing.complete(ctx, &report); err != nil {
		return report, err
	}
	if err := o.policyCheck.askPolicies(ctx, &report); err != nil {
		return report, err
	}
	if o.guard.isNearestSCC {
		err = o.guard.server().NarrowToNearestSCC(ctx, report.Findings)
	}
	for _, finding := range report.Findings {
		o.coverage.Judged[finding.Workload.Workload] = true
	}
	return report, err
}

// await waits for the workloads, and asks the agent's server whether a Ready agent is connected. Its pod is Ready whenever its process is
// up, which proves nothing.
func (o *observer) await(ctx context.Context, expect verdict.Expectation) (observe.Report, error) {
	report, err := o.drops.await(ctx, o.query(expect), expect)
	if err == nil {
		err = o.confirmAgent(ctx, report)
	}
	if err != nil || o.readyAgent(report) == nil {
		return report, err
	}
	// A server may replace the agent once it has connected, and the verdict is about the pod that stays.
	if report, err = o.guard.Watcher.Await(ctx, o.query(expect)); err != nil {
		return report, err
	}
	return report, o.confirmAgent(ctx, report)
}

// confirmAgent makes a Ready agent stuck in the report unless its server has it as connected.
func (o *observer) confirmAgent(ctx context.Context, report observe.Report) error {
	agent := o.readyAgent(report)
	if agent == nil {
		return nil
	}
	notChecked, err := o.agent.Confirm(ctx, agent)
	for _, one := range notChecked {
		o.journal.addNotChecked(one.Object, one.Reason)
	}
	return err
}

// readyAgent returns the report's entry for the agent, or nil unless that is Ready.
func (o *observer) readyAgent(report observe.Report) *result.Workload {
	applied := o.deployment.Current()
	for i, finding := range report.Findings {
		isAgent := func(one deploy.Applied) bool {
			return o.agent.IsAgent(one.Object) && one.Object.ID() == finding.Workload.Workload
		}
		if finding.State == result.Ready && slices.ContainsFunc(applied, isAgent) {
			return &report.Findings[i].Workload
		}
	}
	return nil
}
