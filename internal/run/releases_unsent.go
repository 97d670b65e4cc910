package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/rehearse"
)

// rehearseLater runs in a case's last step. It judges what the releases would send on events that no step caused, such as an upgrade or a
// deletion.
func (r *releases) rehearseLater(ctx context.Context, findings []observe.Finding) ([]observe.Finding, error) {
	for _, release := range r.Installed() {
		rehearsed, err := r.rehearseRelease(ctx, release, func(manifest.Object) bool { return false })
		if err != nil {
			return nil, err
		}
		findings = append(findings, rehearsed...)
	}
	return findings, nil
}

// rehearseBeforeUninstall does the same for one release, while its service accounts and grants still exist.
func (r *releases) rehearseBeforeUninstall(ctx context.Context, name string) error {
	for _, release := range r.Installed() {
		if release.Name != name {
			continue
		}
		findings, err := r.rehearseRelease(ctx, release, func(hook manifest.Object) bool {
			return slices.ContainsFunc(chart.Events(hook), func(event string) bool { return strings.HasSuffix(event, "-delete") })
		})
		r.hooks = r.hooks.With(observe.Report{Findings: findings})
		return err
	}
	return nil
}

func (r *releases) rehearseRelease(ctx context.Context, release chart.Release, isAboutToRun func(manifest.Object) bool) (findings []observe.Finding, _ error) {
	ref := releaseRef(release.Namespace, release.Name)
	rendered, err := r.Render(ctx, release)
	if chart.IsMistypedHook(err) || ctx.Err() != nil {
		return nil, fmt.Errorf("the release %s: %w", release.Name, err)
	}
	hasFailed := r.failed[ref.String()] != ""
	if err = cmp.Or(err, rendered.UpgradeFault); err != nil && !hasFailed {
		r.coverage.OtherGaps = append(r.coverage.OtherGaps, result.Gap{
			Object: ref.String(), Kind: ref.Kind, File: release.Path, Accept: ref.Kind + "/" + ref.Name,
			Reason: "what an upgrade would deploy is not known, since the chart does not render for one: " + err.Error(),
		})
	}
	objects, err := release.Outline(slices.Concat(rendered.Installed, rendered.Later))
	if err != nil {
		return nil, err
	}
	// Helm sends nothing more once a hook has failed on a node.
	if hasFailed && r.followsPods {
		r.coverage.Objects = append(r.coverage.Objects, slices.DeleteFunc(objects, func(object manifest.Object) bool { return object.Body.GetName() == "" })...)
		return nil, nil
	}
	later := slices.DeleteFunc(objects[len(rendered.Installed):], isAboutToRun)
	// A chart that uses lookup may render more once its objects exist. The next upgrade would send that.
	if !hasFailed && release.QueriesCluster() {
		later = slices.Concat(later, slices.DeleteFunc(objects[:len(rendered.Installed)], func(object manifest.Object) bool {
			return !account.MayMakePods(object) || slices.ContainsFunc(r.coverage.Objects, func(sent manifest.Object) bool { return sent.ID() == object.ID() })
		}))
	}
	if err := r.prepareFor(ctx, later); err != nil {
		return nil, err
	}
	for _, object := range later {
		rehearsed, err := r.rehearseUnsent(ctx, object)
		if err != nil {
			return nil, err
		}
		findings = append(findings, rehearsed...)
	}
	return findings, nil
}

// prepareFor creates the namespaces, accounts and grants that decide what becomes of later hooks' pods, if there are any such pods.
func (r *releases) prepareFor(ctx context.Context, later []manifest.Object) error {
	if !slices.ContainsFunc(later, account.MayMakePods) {
		return nil
	}
	grants := slices.DeleteFunc(slices.Clone(later), func(object manifest.Object) bool { return !chart.IsGrant(object) })
	if err := r.deployment.Namespaces(ctx, slices.DeleteFunc(slices.Clone(later), func(object manifest.Object) bool {
		return object.Role() == manifest.Namespace || !chart.IsGrant(object) && !account.MayMakePods(object)
	})); err != nil {
		return err
	}
	if err := r.guard.proveNamespaces(ctx); err != nil || !r.guard.Profile.DependsOnGrants() {
		return err
	}
	grants, err := manifest.Combine(manifest.Bundle{Objects: grants})
	if err == nil {
		err = r.deployment.Prerequisites(ctx, grants)
	}
	if err != nil {
		return err
	}
	return r.guard.Prover.AwaitGrants(ctx)
}

// rehearseUnsent judges one object that Helm has not sent. It skips a hook that a step has already run unchanged.
func (r *releases) rehearseUnsent(ctx context.Context, object manifest.Object) ([]observe.Finding, error) {
	if slices.ContainsFunc(r.coverage.Objects, func(sent manifest.Object) bool { return chart.IsLike(sent, object) }) {
		return nil, nil
	}
	r.coverage.Objects = append(r.coverage.Objects, object)
	if account.IsPolicy(object) {
		r.coverage.Unproved[object.ID()] = "helm install does not create it"
	}
	if object.Role() == manifest.Workload {
		// The hook's service account may be an unsent hook too. That refusal is ignored, and the dry run below creates the account.
		if refused, err := r.guard.server().JudgeObject(ctx, object); err != nil || len(refused) > 0 && !rehearse.LacksDependency(refused[0].Reason) {
			return refused, err
		}
	}
	pods := account.PodsOf(object)
	if len(pods) == 0 {
		return nil, nil
	}
	findings, err := r.rehearsal.rehearse(ctx, object, pods)
	for i := range findings {
		findings[i].Reason = "it is for " + cmp.Or(strings.Join(chart.Events(object), ", "), "an upgrade") + ", and was judged without being run"
	}
	return findings, err
}
