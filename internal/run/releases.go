package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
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
	nodes     *nodeQuery

	// hooks is what became of this step's hooks, which Helm may since have deleted.
	hooks observe.Report
	// pods are those of all hooks, as last seen.
	pods []*corev1.Pod
	// judged has every hook that has been in hooks.
	judged map[types.UID]bool
	// failed says, by ID, why each release is not as its chart has it.
	failed map[string]string
	// neverInstalled has the names of the releases whose install has failed.
	neverInstalled map[string]bool
}

// install installs again after an install that failed. Helm would upgrade, and so never run the hook that it failed on.
func (r *releases) install(ctx context.Context, release chart.Release) error {
	if r.neverInstalled[release.Name] {
		r.Forget(release.Name)
	}
	if release.Files.HasOpenSchema() {
		r.journal.skipCheck(releaseRef(release.Namespace, release.Name).String(), "its values were not held to a schema that refers to another file or an address")
	}
	isInstall := r.Namespace(release.Name) == ""
	err := r.onRelease(release.Namespace, release.Name, func(target helm.Target) error { return r.Deploy(ctx, release, target) })
	r.neverInstalled[release.Name] = isInstall && r.failed[releaseRef(release.Namespace, release.Name).String()] != ""
	return err
}

func releaseRef(namespace, name string) manifest.Ref {
	return manifest.Ref{Namespace: namespace, Kind: "Release", Name: name}
}

// checkPatches finds a patch that had no object, in a chart that could not be rendered beforehand.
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
			if len(r.failed) == 0 && !slices.ContainsFunc(known, patch.Names) {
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
	return r.onRelease(r.Namespace(name), name, func(target helm.Target) error { return r.Uninstall(ctx, name, target) })
}

// onRelease makes Helm's own "no" a refusal of the release.
func (r *releases) onRelease(namespace, name string, act func(helm.Target) error) error {
	ref := releaseRef(namespace, name)
	delete(r.failed, ref.String())
	err := act(releaseTarget{releases: r, id: ref.String(), start: len(r.deployment.Applied())})
	if failure, refused := errors.AsType[helm.Failure](err); refused {
		r.failed[ref.String()] = failure.Error()
		r.deployment.Refuse(ref, failure.Error())
		return nil
	}
	if err != nil && !errors.Is(err, errHalted) {
		return fmt.Errorf("the release %s: %w", name, err)
	}
	return nil
}

// failures are findings that keep a case from seeming admitted or ready while a release of it is not whole.
func (r *releases) failures() (findings []observe.Finding) {
	for _, id := range slices.Sorted(maps.Keys(r.failed)) {
		reason := "it failed, because " + r.failed[id] + "; a later step can deploy it again"
		findings = append(findings, observe.Finding{Workload: result.Workload{Workload: id, State: result.Stuck, Reason: reason}})
	}
	return findings
}
