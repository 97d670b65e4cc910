package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/evidence"
	"github.com/gauntlet-e2e/gauntlet/internal/run/host"
	"github.com/gauntlet-e2e/gauntlet/internal/run/nodesetup"
)

// Case is a case that has run. Its objects stay in the cluster until Empty is called.
type Case struct {
	Result result.Result

	*workspace
	spec       scenario.Case
	needsNode  bool
	guard      *guard
	deployer   *deployer
	releases   *releases
	observer   *observer
	denials    *denials
	drops      *drops
	agent      Agent
	evidence   *evidence.Case
	nodeChange nodesetup.Change
}

// Do runs a case and decides its verdict.
func Do(ctx context.Context, job Job) *Case {
	c := newCase(job)
	fault := timeout.Cause(ctx, c.runSteps(ctx))

	draft := &c.journal.result
	draft.Attempts = 1
	draft.Seconds = c.journal.elapsedSeconds()
	draft.Started = c.journal.started.UTC().Truncate(time.Second)
	events, pods := c.guard.Watcher.Evidence(c.deployment.Applied(), c.observer.scope)
	c.journal.addHistory(events, slices.Concat(pods, c.releases.pods))
	c.learnSecrets(ctx)
	c.drops.noteLimits()
	if c.spec.Product != nil {
		draft.Product = c.describeProduct(pods)
	}

	ending := verdict.Ending{NotChecked: slices.Concat(c.journal.notChecked, c.deployment.NotChecked()), Gaps: c.spec.Gaps, Acceptances: c.spec.AcceptUnchecked}
	if fault == nil {
		ending.Gaps = slices.Concat(ending.Gaps, c.gaps())
	}
	var unsaved error
	draft.Artifacts, unsaved = c.saveEvidence(ctx)
	draft.OverLimit = errors.Is(fault, limit.ErrExceeded)
	draft.BadPolicy = host.IsBadPolicy(fault)
	ending.Fault = errors.Join(fault, unsaved)
	ending.IsSkip = IsSkip(fault) && unsaved == nil
	c.Result = c.evidence.WithoutSecrets(verdict.Decide(*draft, ending))
	return c
}

func (c *Case) runSteps(ctx context.Context) error {
	if err := c.checkBeforehand(ctx); err != nil {
		return err
	}
	if err := c.setUpNodes(ctx); err != nil {
		return err
	}
	if err := c.drops.start(ctx, c.spec); err != nil {
		return err
	}
	if err := c.Engines.Start(ctx, c.spec.Objects()); err != nil {
		return err
	}
	for i, step := range c.spec.Steps {
		c.journal.note(fmt.Sprintf("step %d (%s) began", i+1, cmp.Or(step.Name, step.Action())))
		outcome, err := c.step(ctx, step)
		if err != nil {
			return err
		}
		c.journal.result.Steps = append(c.journal.result.Steps, result.Step{Name: step.Name, Action: step.Action(), Outcome: outcome})
		if outcome.Verdict != result.Pass {
			break
		}
	}
	if c.denials.reader == nil {
		return nil
	}
	return c.denials.finish(ctx)
}

// checkBeforehand fails early if the case could not finish here, so that none of its hooks runs in vain.
func (c *Case) checkBeforehand(ctx context.Context) error {
	if !slices.ContainsFunc(c.spec.Steps, scenario.Step.Checks) {
		return errors.New("the case has no step that checks anything")
	}
	if c.Cluster.Traits().UserOwned && !c.RunsPods() && c.needsNode {
		return cluster.Unprovable("the case needs " + string(capability.Node) + ", and the cluster has none that is Ready")
	}
	c.evidence.LearnSteps(c.spec.Steps)
	return c.deployment.CheckAbsent(ctx, c.spec.Objects())
}

// setUpNodes changes the nodes for the case, and starts to read their denials.
func (c *Case) setUpNodes(ctx context.Context) error {
	ctx, cancel := timeout.Within(ctx, c.restartBound(), "setting up the nodes")
	defer cancel()
	// Images are unpacked first, since their files would keep the case's umask for good.
	if c.spec.Setup.Umask != nil {
		for _, step := range c.spec.Steps {
			if _, err := c.deployer.images.supply(ctx, step.Deploy); err != nil {
				return err
			}
		}
	}
	if err := c.nodeChange.Apply(ctx, c.Cluster.Nodes(), c.spec.Setup); err != nil || !c.spec.ReadsDenials() {
		return err
	}
	return c.denials.start(ctx)
}

// learnSecrets records the secrets that appeared during the run: those that a chart generated and, if pods run and may print them, those
// that an operator created.
func (c *Case) learnSecrets(ctx context.Context) {
	var objects []manifest.Object
	for _, applied := range c.deployment.Applied() {
		objects = append(objects, applied.Object)
	}
	c.evidence.LearnObjects(slices.Concat(objects, c.coverage.Objects))
	// The cluster may be dying, and then gives no logs either.
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.CatchUp)
	defer cancel()
	if c.RunsPods() {
		c.evidence.LearnSecretsIn(ctx, c.Client, c.deployment.NamespaceNames(), objects)
	}
}

// saveEvidence saves the case's objects, events and logs. Reading has a short bound, since the cluster may be dying and no verdict needs
// it.
func (c *Case) saveEvidence(ctx context.Context) (dir string, _ error) {
	if !c.evidence.IsWanted() {
		return "", nil
	}
	found := evidence.Found{Applied: c.deployment.Applied(), Logs: c.agent.Logs(ctx)}
	found.Events, found.Pods = c.guard.Watcher.Evidence(found.Applied, c.observer.scope)
	if c.deployer.prediction != nil {
		found.Applied = slices.Concat(found.Applied, c.deployer.prediction.sent)
	}
	if c.denials.reader != nil {
		reading, cancel := context.WithTimeout(ctx, c.Timeouts.CatchUp)
		defer cancel()
		found.Audit = new(c.denials.reader.Records(reading))
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.CatchUp)
	defer cancel()
	return c.evidence.Save(ctx, c.Client, found)
}

// Empty undoes all that the case did, except that it leaves its namespaces. After an error, no other case may use the cluster.
func (c *Case) Empty(ctx context.Context) error {
	// A request that failed may still have created something that was not recorded.
	if c.Result.Verdict == result.Error && !verdict.HasOnlyGaps(c.Result) {
		return errors.New("the case ended in an error, so what it left is not known")
	}
	if err := c.agent.CheckNoTraces(); err != nil {
		return err
	}
	if c.guard.isReconfigured {
		return errors.New("the case changed the profile")
	}
	bound := c.Timeouts.Cleanup
	if c.spec.Setup.Umask != nil {
		bound += c.restartBound()
	}
	ctx, cancel := timeout.Within(ctx, bound, "removing the case's objects")
	defer cancel()
	_, pods := c.guard.Watcher.Evidence(c.deployment.Applied(), c.observer.scope)
	if err := c.deployment.Empty(ctx); err != nil || c.spec.Setup.IsEmpty() {
		return err
	}
	if err := c.deployment.AwaitStopped(ctx, pods); err != nil {
		return err
	}
	return c.nodeChange.Undo(ctx)
}

// RemoveNamespaces deletes the namespaces that Empty left.
func (c *Case) RemoveNamespaces(ctx context.Context) error {
	ctx, cancel := timeout.Within(ctx, c.Timeouts.Cleanup, "removing the case's namespaces")
	defer cancel()
	return c.deployment.RemoveNamespaces(ctx)
}

// Share tells the clean-up that the caller may have put objects of its own in the case's namespaces.
func (c *Case) Share() {
	c.deployment.IsShared = true
}
