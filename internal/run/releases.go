package run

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
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/helm"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// releases installs a case's charts, and knows what became of them.
type releases struct {
	*workspace
	*helm.Releases
	guard     *guard
	deployer  *deployer
	rehearsal *rehearsal
	denials   *denials
	drops     *drops

	// hooks is what became of this step's hooks, which Helm may since have deleted.
	hooks observe.Report
	// pods are those of all hooks, as last seen.
	pods []*corev1.Pod
	// judged has the UIDs of the hooks that have been reported already.
	judged map[types.UID]bool
	// failed has the reason for each failed release, by ID.
	failed map[string]string
	// neverInstalled has the names of the releases whose install has failed.
	neverInstalled map[string]bool
}

// install installs or upgrades a release. After a failed install it starts afresh, since an upgrade would skip the hook that failed.
func (r *releases) install(ctx context.Context, release chart.Release) error {
	id := releaseRef(release.Namespace, release.Name).String()
	if r.neverInstalled[release.Name] {
		r.Forget(release.Name)
	}
	if release.Files.HasOpenSchema() {
		r.journal.addNotChecked(id, "its values were not held to a schema that refers to another file or an address")
	}
	r.TakesOwnership = r.Engines.RunsAny()
	isInstall := r.Namespace(release.Name) == ""
	err := r.runHelm(release.Namespace, release.Name, func(target helm.Target) error { return r.Deploy(ctx, release, target) })
	r.neverInstalled[release.Name] = isInstall && r.failed[id] != ""
	return err
}

func releaseRef(namespace, name string) manifest.Ref {
	return manifest.Ref{Namespace: namespace, Kind: "Release", Name: name}
}

// checkPatches reports a patch that matched no object. For a chart that cannot be rendered beforehand, this is the first chance to know.
func (r *releases) checkPatches(step scenario.Step) error {
	known := step.Objects()
	for _, applied := range r.deployment.Applied() {
		known = append(known, applied.Object)
	}
	for _, install := range step.Installs {
		if install.Chart == nil {
			continue
		}
		for _, patch := range install.Chart.Patches {
			if len(r.failed) == 0 && !slices.ContainsFunc(known, patch.Targets) {
				return fmt.Errorf("%s has no object named %s to patch; check the name, and the values that turn it on", install.Chart.Origin, patch.Object)
			}
		}
	}
	return nil
}

func (r *releases) uninstall(ctx context.Context, name string) error {
	if err := r.rehearseBeforeUninstall(ctx, name); err != nil {
		return err
	}
	return r.runHelm(r.Namespace(name), name, func(target helm.Target) error { return r.Uninstall(ctx, name, target) })
}

// test runs a release's tests. One that fails is a finding of this step, and leaves the release as it was.
func (r *releases) test(ctx context.Context, name string) error {
	ref := releaseRef(r.Namespace(name), name)
	if reason := r.failed[ref.String()]; reason != "" {
		r.deployment.Refuse(ref, "it cannot be tested, because "+reason)
		return nil
	}
	defer delete(r.failed, ref.String())
	return r.runHelm(ref.Namespace, name, func(target helm.Target) error { return r.Test(ctx, name, target) })
}

func (r *releases) rollBack(ctx context.Context, wanted scenario.Rollback) error {
	return r.runHelm(r.Namespace(wanted.Release), wanted.Release, func(target helm.Target) error {
		return r.RollBack(ctx, wanted.Release, wanted.Revision, target)
	})
}

// runHelm runs one Helm action. If Helm itself rejects the release, that is recorded as a refusal and is no error.
func (r *releases) runHelm(namespace, name string, act func(helm.Target) error) error {
	ref := releaseRef(namespace, name)
	delete(r.failed, ref.String())
	err := act(releaseTarget{releases: r, id: ref.String(), start: len(r.deployment.Applied())})
	if failure, refused := errors.AsType[helm.Failure](err); refused {
		r.failed[ref.String()] = failure.Error()
		r.deployment.Refuse(ref, failure.Error())
		return nil
	}
	if err != nil && !errors.Is(err, errReleaseFailed) {
		return fmt.Errorf("the release %s: %w", name, err)
	}
	return nil
}

// failures returns a stuck finding for each failed release, so that the case does not count as admitted or ready.
func (r *releases) failures() (findings []observe.Finding) {
	for _, id := range slices.Sorted(maps.Keys(r.failed)) {
		reason := "it failed, because " + r.failed[id] + "; a later step can deploy it again"
		findings = append(findings, observe.Finding{Workload: result.Workload{Workload: id, State: result.Stuck, Reason: reason}})
	}
	return findings
}

// errReleaseFailed stops Helm at the point where a real helm install would have failed.
var errReleaseFailed = errors.New("the release has failed")

// releaseTarget is the helm.Target for one install, upgrade or uninstall.
type releaseTarget struct {
	*releases
	id string
	// start is where the action begins in the deployment's applied objects.
	start int
}

// fail records why the release failed. In a case that checks only admission it lets Helm go on, so that one run shows all the chart's
// violations.
func (t releaseTarget) fail(reason string) error {
	t.failed[t.id] = cmp.Or(t.failed[t.id], reason)
	if t.followsPods {
		return errReleaseFailed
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
			RunningOn: t.runningOn, Superseded: t.deployment.Superseded, Timeouts: t.Timeouts,
		}
		query.Explain = t.denials.explain
		report, err := t.drops.await(ctx, query, verdict.Expectation{})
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
