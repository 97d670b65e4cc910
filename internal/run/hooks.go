package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// errHalted stops Helm where it would have stopped by itself.
var errHalted = errors.New("the release has failed")

// releaseTarget takes in one action on one release.
type releaseTarget struct {
	*releases
	id string
	// start is where the action begins in the deployment's applied objects.
	start int
}

// fail lets Helm go on where a case is about admission alone, so that one run shows all that the chart breaks.
func (t releaseTarget) fail(reason string) error {
	t.failed[t.id] = cmp.Or(t.failed[t.id], reason)
	if t.followsPods {
		return errHalted
	}
	return nil
}

func (t releaseTarget) checkRefusals(err error) error {
	for _, applied := range t.deployment.Applied()[t.start:] {
		if err == nil && applied.Refusal != "" {
			return t.fail("the server refused " + applied.Object.ID())
		}
	}
	return err
}

func (t releaseTarget) Apply(ctx context.Context, objects []manifest.Object) error {
	return t.checkRefusals(t.deployer.deploy(ctx, objects))
}

func (t releaseTarget) Withdraw(ctx context.Context, objects []manifest.Object) error {
	ctx, cancel := timeout.Within(ctx, t.Timeouts.Apply, "deleting a release's objects")
	defer cancel()
	return t.checkRefusals(t.deployment.Withdraw(ctx, objects))
}

// AwaitHook ends as soon as a hook's pods are refused, where Helm would wait for its time-out.
func (t releaseTarget) AwaitHook(ctx context.Context, hook []manifest.Object) error {
	var halt error
	for _, applied := range t.deployment.Current() {
		isHook := slices.ContainsFunc(hook, func(object manifest.Object) bool { return object.ID() == applied.Object.ID() })
		// Helm waits for no other kind.
		mustComplete := slices.Contains([]string{"Job", "Pod"}, applied.Object.Body.GetKind())
		if !isHook || applied.Stored.Body == nil || applied.Object.Role() != manifest.Workload || !mustComplete && !isDeletedAtOnce(applied.Object) {
			continue
		}
		query := observe.Query{
			Applied: []deploy.Applied{applied}, Ready: mustComplete && t.followsPods, Complete: true,
			RunningOn: t.nodes.runningOn, Superseded: t.deployment.Superseded, Timeouts: t.Timeouts,
		}
		t.denials.explainIn(&query)
		report, err := t.guard.Watcher.Await(ctx, query)
		if err != nil {
			return err
		}
		t.judged[applied.Stored.Body.GetUID()] = true
		t.hooks = t.hooks.With(report)
		if pod := report.Findings[0].Pod; pod != nil {
			t.pods = append(t.pods, pod)
		}
		if finding := report.Findings[0]; finding.State == result.Blocked || finding.State == result.Stuck {
			halt = t.fail(strings.TrimSuffix(fmt.Sprintf("its hook %s was %s: %s", finding.Workload.Workload, finding.State, finding.Reason), ": "))
		}
	}
	return halt
}

func isDeletedAtOnce(hook manifest.Object) bool {
	return strings.Contains(hook.Body.GetAnnotations()["helm.sh/hook-delete-policy"], "hook-succeeded")
}
