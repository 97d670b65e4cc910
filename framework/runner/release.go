package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy"
	"github.com/gauntlet-e2e/gauntlet/framework/deploy/chart"
	"github.com/gauntlet-e2e/gauntlet/framework/deploy/helm"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/observe"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

// releases is what a case knows of its Helm releases.
type releases struct {
	*helm.Releases
	// hooks is what became of this step's hooks, which Helm may since have deleted.
	hooks observe.Report
	// judged has every hook that has been in hooks.
	judged map[types.UID]bool
	// failed says, by ID, why each release is not as its chart has it.
	failed map[string]string
}

// errHalted stops Helm where it would have stopped by itself.
var errHalted = errors.New("the release has failed")

// releaseTarget takes in one action on one release.
type releaseTarget struct {
	*caseRun
	id string
	// start is where the action begins in the deployment's applied objects.
	start int
}

func (r *caseRun) deployRelease(ctx context.Context, release chart.Release) error {
	return r.onRelease(release.Namespace, release.Name, func(target helm.Target) error { return r.releases.Deploy(ctx, release, target) })
}

func (r *caseRun) uninstall(ctx context.Context, name string) error {
	return r.onRelease(r.releases.Namespace(name), name, func(target helm.Target) error { return r.releases.Uninstall(ctx, name, target) })
}

// onRelease makes Helm's own "no" a refusal of the release.
func (r *caseRun) onRelease(namespace, name string, act func(helm.Target) error) error {
	ref := manifest.Ref{Namespace: namespace, Kind: "Release", Name: name}
	delete(r.releases.failed, ref.String())
	err := act(releaseTarget{caseRun: r, id: ref.String(), start: len(r.deployment.Applied())})
	if failure, refused := errors.AsType[helm.Failure](err); refused {
		r.releases.failed[ref.String()] = failure.Error()
		r.deployment.Refuse(ref, failure.Error())
		return nil
	}
	if err != nil && !errors.Is(err, errHalted) {
		return fmt.Errorf("the release %s: %w", name, err)
	}
	return nil
}

// fail lets Helm go on where a case is about admission alone, so that one run shows all that the chart breaks.
func (t releaseTarget) fail(reason string) error {
	t.releases.failed[t.id] = cmp.Or(t.releases.failed[t.id], reason)
	if t.followsPods() {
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
	return t.checkRefusals(t.deploy(ctx, objects))
}

func (t releaseTarget) Withdraw(ctx context.Context, objects []manifest.Object) error {
	ctx, cancel := timeout.Within(ctx, t.options.Timeouts.Apply, "deleting a release's objects")
	defer cancel()
	return t.checkRefusals(t.deployment.Withdraw(ctx, objects))
}

// AwaitHook ends as soon as a hook's pods are refused, where Helm would wait for its time-out.
func (t releaseTarget) AwaitHook(ctx context.Context, hook []manifest.Object) error {
	query := observe.Query{Superseded: t.deployment.Superseded, Timeouts: t.options.Timeouts, Complete: true}
	for _, applied := range t.deployment.Current() {
		isHook := slices.ContainsFunc(hook, func(object manifest.Object) bool { return object.ID() == applied.Object.ID() })
		kind := applied.Object.Body.GetKind()
		// Helm waits for no other kind.
		mustComplete := kind == "Job" || kind == "Pod"
		if isHook && applied.Stored.Body != nil && applied.Object.Role() == manifest.Workload && (mustComplete || isDeletedAtOnce(applied.Object)) {
			query.Applied, query.Ready = []deploy.Applied{applied}, mustComplete && t.followsPods()
		}
	}
	if len(query.Applied) == 0 {
		return nil
	}
	if t.denials != nil {
		query.Explain = t.denials.Explain
	}
	report, err := t.current.watcher.Await(ctx, query)
	if err != nil {
		return err
	}
	t.releases.judged[query.Applied[0].Stored.Body.GetUID()] = true
	t.releases.hooks = t.releases.hooks.With(report)
	switch finding := report.Findings[0]; finding.State {
	case result.Blocked, result.Stuck:
		return t.fail(strings.TrimSuffix(fmt.Sprintf("its hook %s was %s: %s", finding.Workload.Workload, finding.State, finding.Reason), ": "))
	default:
		return nil
	}
}

func isDeletedAtOnce(hook manifest.Object) bool {
	return strings.Contains(hook.Body.GetAnnotations()["helm.sh/hook-delete-policy"], "hook-succeeded")
}

// failures are findings that keep a case from seeming admitted or ready while a release of it is not whole.
func (r releases) failures() (findings []observe.Finding) {
	for _, id := range slices.Sorted(maps.Keys(r.failed)) {
		reason := "it failed, because " + r.failed[id] + "; a later step can deploy it again"
		findings = append(findings, observe.Finding{Workload: result.Workload{Workload: id, State: result.Stuck, Reason: reason}})
	}
	return findings
}
