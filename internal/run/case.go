package run

import (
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
	agent      Agent
	evidence   *evidence.Case
	nodeChange nodesetup.Change
}

// Do takes a case to its verdict.
func Do(ctx context.Context, job Job) *Case {
	c := newCase(job)
	fault := timeout.Cause(ctx, c.runSteps(ctx))

	made := &c.journal.result
	made.Attempts = 1
	made.Seconds = c.journal.elapsedSeconds()
	made.Started = c.journal.started.UTC().Truncate(time.Second)
	events, pods := c.guard.Watcher.Evidence(c.deployment.Applied(), c.observer.scope)
	c.journal.addHistory(events, slices.Concat(pods, c.releases.pods))
	c.learnSecrets(ctx)

	ending := verdict.Ending{NotChecked: slices.Concat(c.journal.notChecked, c.deployment.NotChecked()), Gaps: c.spec.Gaps, Acceptances: c.spec.AcceptUnchecked}
	if fault == nil {
		ending.Gaps = slices.Concat(ending.Gaps, c.gaps())
	}
	var unsaved error
	made.Artifacts, unsaved = c.saveEvidence(ctx)
	made.OverLimit = errors.Is(fault, limit.ErrExceeded)
	ending.Fault = errors.Join(fault, unsaved)
	ending.IsSkip = IsSkip(fault) && unsaved == nil
	c.Result = c.evidence.WithoutSecrets(verdict.Decide(*made, ending))
	return c
}

func (c *Case) runSteps(ctx context.Context) error {
	if err := c.checkBeforehand(ctx); err != nil {
		return err
	}
	if err := c.setUpNodes(ctx); err != nil {
		return err
	}
	for i, step := range c.spec.Steps {
		c.journal.note(fmt.Sprintf("step %d (%s) began", i+1, step.Action()))
		outcome, err := c.step(ctx, step)
		if err != nil {
			return err
		}
		c.journal.result.Steps = append(c.journal.result.Steps, result.Step{Action: step.Action(), Outcome: outcome})
		if outcome.Verdict != result.Pass {
			break
		}
	}
	if c.denials.reader == nil {
		return nil
	}
	return c.denials.close(ctx)
}

// checkBeforehand keeps a case from starting, and above all from running a hook, where it could not finish.
func (c *Case) checkBeforehand(ctx context.Context) error {
	if !slices.ContainsFunc(c.spec.Steps, scenario.Step.Checks) {
		return errors.New("the case has no step that checks anything")
	}
	if c.Cluster.Traits().Borrowed && !c.RunsPods() && c.needsNode {
		return cluster.Unprovable("the case needs " + string(capability.Node) + ", and the cluster has none that is Ready")
	}
	var objects []manifest.Object
	for _, step := range c.spec.Steps {
		objects = append(objects, step.Objects()...)
		c.evidence.LearnStep(step)
	}
	return c.deployment.CheckAbsent(ctx, objects)
}

// setUpNodes changes the nodes for the case, and starts to read their denials.
func (c *Case) setUpNodes(ctx context.Context) error {
	ctx, cancel := timeout.Within(ctx, c.Timeouts.Apply, "setting up the nodes")
	defer cancel()
	// Images are unpacked first, since they would keep the case's umask for good.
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

// learnSecrets adds those that were not known beforehand: what a chart has generated and, where pods may have printed them, what an operator has.
func (c *Case) learnSecrets(ctx context.Context) {
	var objects []manifest.Object
	for _, applied := range c.deployment.Applied() {
		objects = append(objects, applied.Object)
	}
	c.evidence.LearnObjects(slices.Concat(objects, c.books.Objects))
	// The cluster may be dying, and then gives no logs either.
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.CatchUp)
	defer cancel()
	if c.RunsPods() {
		c.evidence.LearnSecretsIn(ctx, c.Client, c.deployment.NamespaceNames())
	}
}

// saveEvidence keeps the logs that can be read in a short time. The verdict does not rest on them, and the cluster may be dying.
func (c *Case) saveEvidence(ctx context.Context) (dir string, _ error) {
	if !c.evidence.IsWanted() {
		return "", nil
	}
	found := evidence.Found{Applied: c.deployment.Applied(), Logs: c.agent.Logs(ctx)}
	found.Events, found.Pods = c.guard.Watcher.Evidence(found.Applied, c.observer.scope)
	if c.denials.reader != nil {
		reading, cancel := context.WithTimeout(ctx, c.Timeouts.CatchUp)
		defer cancel()
		if records, err := c.denials.reader.Records(reading); err == nil {
			found.Audit = &records
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.CatchUp)
	defer cancel()
	return c.evidence.Save(ctx, c.Client, found)
}
