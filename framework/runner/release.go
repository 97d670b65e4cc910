package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/helm"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// releases is what a case knows of its Helm releases.
type releases struct {
	*helm.Releases
	// hooks is what became of this step's hooks, which Helm may since have deleted.
	hooks observe.Report
	// pods are those of all hooks, as last seen.
	pods []*corev1.Pod
	// judged has every hook that has been in hooks.
	judged map[types.UID]bool
	// failed says, by ID, why each release is not as its chart has it.
	failed map[string]string
	// unborn has the names of those whose install has failed.
	unborn map[string]bool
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

// deployRelease installs again after an install that failed. Helm would upgrade, and so never run the hook that it failed on.
func (r *caseRun) deployRelease(ctx context.Context, release chart.Release) error {
	if r.releases.unborn[release.Name] {
		r.releases.Forget(release.Name)
	}
	if release.Files.HasOpenSchema() {
		r.skipCheck(releaseRef(release.Namespace, release.Name).String(), "its values were not held to a schema that refers to another file or an address")
	}
	isInstall := r.releases.Namespace(release.Name) == ""
	err := r.onRelease(release.Namespace, release.Name, func(target helm.Target) error { return r.releases.Deploy(ctx, release, target) })
	r.releases.unborn[release.Name] = isInstall && r.releases.failed[releaseRef(release.Namespace, release.Name).String()] != ""
	return err
}

func releaseRef(namespace, name string) manifest.Ref {
	return manifest.Ref{Namespace: namespace, Kind: "Release", Name: name}
}

// checkPatches finds a patch that had no object, in a chart that could not be rendered beforehand.
func (r *caseRun) checkPatches(step scenario.Step) error {
	known := step.Objects()
	for _, applied := range r.deployment.Applied() {
		known = append(known, applied.Object)
	}
	for _, install := range step.Installs {
		if install.Chart == nil {
			continue
		}
		for _, patch := range install.Chart.Patches {
			if len(r.releases.failed) == 0 && !slices.ContainsFunc(known, patch.Names) {
				return fmt.Errorf("%s has no object named %s to patch; check the name, and the values that turn it on", install.Chart.Origin, patch.Object)
			}
		}
	}
	return nil
}

func (r *caseRun) uninstall(ctx context.Context, name string) error {
	if err := r.rehearseBeforeUninstall(ctx, name); err != nil {
		return err
	}
	return r.onRelease(r.releases.Namespace(name), name, func(target helm.Target) error { return r.releases.Uninstall(ctx, name, target) })
}

// onRelease makes Helm's own "no" a refusal of the release.
func (r *caseRun) onRelease(namespace, name string, act func(helm.Target) error) error {
	ref := releaseRef(namespace, name)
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
	var halt error
	for _, applied := range t.deployment.Current() {
		isHook := slices.ContainsFunc(hook, func(object manifest.Object) bool { return object.ID() == applied.Object.ID() })
		// Helm waits for no other kind.
		mustComplete := slices.Contains([]string{"Job", "Pod"}, applied.Object.Body.GetKind())
		if !isHook || applied.Stored.Body == nil || applied.Object.Role() != manifest.Workload || !mustComplete && !isDeletedAtOnce(applied.Object) {
			continue
		}
		query := observe.Query{
			Applied: []deploy.Applied{applied}, Ready: mustComplete && t.followsPods(), Complete: true,
			RunningOn: t.runningOn, Superseded: t.deployment.Superseded, Timeouts: t.options.Timeouts,
		}
		if t.denials != nil {
			query.Explain = t.denials.Explain
		}
		report, err := t.current.watcher.Await(ctx, query)
		if err != nil {
			return err
		}
		t.releases.judged[applied.Stored.Body.GetUID()] = true
		t.releases.hooks = t.releases.hooks.With(report)
		if pod := report.Findings[0].Pod; pod != nil {
			t.releases.pods = append(t.releases.pods, pod)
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

// failures are findings that keep a case from seeming admitted or ready while a release of it is not whole.
func (r releases) failures() (findings []observe.Finding) {
	for _, id := range slices.Sorted(maps.Keys(r.failed)) {
		reason := "it failed, because " + r.failed[id] + "; a later step can deploy it again"
		findings = append(findings, observe.Finding{Workload: result.Workload{Workload: id, State: result.Stuck, Reason: reason}})
	}
	return findings
}
