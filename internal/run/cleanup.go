package run

import (
	"context"
	"errors"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// Empty undoes all that the case did, but for making its namespaces. After an error, no other case may use the cluster.
func (c *Case) Empty(ctx context.Context) error {
	// A request that failed may still have created something that was not recorded.
	if c.Result.Verdict == result.Error && !verdict.HasOnlyGaps(c.Result) {
		return errors.New("the case ended in an error, so what it left is not known")
	}
	if err := c.agent.Traces(); err != nil {
		return err
	}
	if c.guard.isReconfigured {
		return errors.New("the case changed the profile")
	}
	ctx, cancel := timeout.Within(ctx, c.Timeouts.Cleanup, "removing the case's objects")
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

// RemoveNamespaces ends the clean-up that Empty began.
func (c *Case) RemoveNamespaces(ctx context.Context) error {
	ctx, cancel := timeout.Within(ctx, c.Timeouts.Cleanup, "removing the case's namespaces")
	defer cancel()
	return c.deployment.RemoveNamespaces(ctx)
}

// Share says that the caller has a client of its own, and may have put other objects in the case's namespaces.
func (c *Case) Share() {
	c.deployment.IsShared = true
}
