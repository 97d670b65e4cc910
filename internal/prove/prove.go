// Package prove shows that a cluster is hardened as its profile says, before any case runs on it.
package prove

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/cisaudit"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run"
	"github.com/gauntlet-e2e/gauntlet/internal/run/denial"
	"github.com/gauntlet-e2e/gauntlet/internal/run/host"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// Target is a cluster that has just started.
type Target struct {
	run.Site
	// Started is the profile that the cluster was started with.
	Started profile.Profile
	// IsRKE2 is set where RKE2 itself runs, and so applies its own settings.
	IsRKE2 bool
	// Watch opens watches that last as long as the cluster.
	Watch func() (*observe.Watcher, error)
}

// controlError is the error of a cluster that started, but is not hardened as its profile says.
type controlError struct {
	error
	Controls []result.Control
	CIS      []result.CISControl
}

func (c controlError) Unwrap() error {
	return c.error
}

// AtStart proves all of the profile that the cluster was started with, and installs its policies.
func (t Target) AtStart(ctx context.Context) (run.Hardening, error) {
	t.Progress.Begin("proving the profile")
	proved, err := t.Admission(ctx, t.Started)
	if err != nil {
		return proved, err
	}
	// The user's policies come last, since they might refuse what the other controls send.
	for _, stage := range []func(context.Context, *run.Hardening) error{t.proveSELinux, t.installPolicies} {
		if err := stage(ctx, &proved); err != nil {
			return proved, controlError{error: err, Controls: proved.Controls, CIS: proved.Benchmark}
		}
	}
	return proved, nil
}

// Admission proves all of a profile except SELinux, which a case may have made permissive before it reconfigures the cluster. It also opens
// new watches, since the old ones are stale after a restart of the API server.
func (t Target) Admission(ctx context.Context, hardening profile.Profile) (run.Hardening, error) {
	ctx, cancel := timeout.Within(ctx, t.Timeouts.Control, "proving the profile")
	defer cancel()
	proved, err := t.prepare(ctx, hardening)
	if err != nil {
		return proved, timeout.Cause(ctx, err)
	}
	if proved.Controls, err = proved.Prover.Profile(ctx); err == nil && t.hardensNodes() {
		var audit cisaudit.Report
		audit, err = cisaudit.Audit(ctx, t.Client, t.Cluster, t.Started, t.Images)
		proved.Controls = append(proved.Controls, audit.Controls...)
		proved.Benchmark = audit.Benchmark
	}
	proved.NotChecked = append(proved.NotChecked, t.unapplied(hardening)...)
	if err != nil {
		return proved, controlError{error: timeout.Cause(ctx, err), Controls: proved.Controls, CIS: proved.Benchmark}
	}
	return proved, nil
}

func (t Target) prepare(ctx context.Context, hardening profile.Profile) (proved run.Hardening, err error) {
	proved.Profile = hardening
	if proved.Watcher, err = t.Watch(); err != nil {
		return proved, err
	}
	if err := t.install(ctx, hardening); err != nil {
		return proved, fmt.Errorf("installing the profile: %w", err)
	}
	if proved.Prover, err = control.NewProver(ctx, t.Client, hardening, t.Timeouts); err != nil {
		return proved, err
	}
	if t.Cluster.Traits().UserOwned {
		if proved.Profile, err = proved.Prover.Learn(ctx); err != nil {
			return proved, fmt.Errorf("learning what the cluster enforces: %w", err)
		}
	}
	return proved, proved.Watcher.Synced(ctx)
}

func (t Target) proveSELinux(ctx context.Context, proved *run.Hardening) error {
	if !proved.Profile.Has(profile.SELinux) {
		return nil
	}
	target, err := t.SELinuxTarget()
	if err != nil {
		return err
	}
	ctx, cancel := timeout.Within(ctx, t.Timeouts.Control, "proving SELinux")
	defer cancel()
	controls, err := denial.Prove(ctx, target, t.Images)
	proved.Controls = append(proved.Controls, controls...)
	return timeout.Cause(ctx, err)
}

// installPolicies creates what the policies read, and starts the engines, before any policy could refuse their objects.
func (t Target) installPolicies(ctx context.Context, proved *run.Hardening) error {
	all := proved.Profile.Policies
	var controls []result.Control
	policies := t.NewDeployment(func(ctx context.Context) (err error) {
		controls, err = proved.Prover.AwaitPolicies(ctx)
		return err
	})
	policies.IsProfile = true
	if err := t.Engines.Start(ctx, all); err != nil {
		return err
	}
	for _, engine := range product.EnginesFor(all) {
		if !t.Engines.Runs(engine) {
			return fmt.Errorf("%s does not answer on this cluster, so its policies would not be in force", engine.Name())
		}
	}
	ctx, cancel := timeout.Within(ctx, t.Timeouts.Apply, "installing the profile's policies")
	defer cancel()

	err := policies.Namespaces(ctx, all)
	if err == nil {
		err = policies.Prerequisites(ctx, slices.DeleteFunc(slices.Clone(all), func(object manifest.Object) bool {
			return product.EngineOf(object) != nil || product.EngineDefinedBy(object) != nil
		}))
	}
	if err = cmp.Or(err, host.FirstRefused(policies.Applied())); err == nil {
		var loaded []result.Control
		loaded, err = t.Engines.Load(ctx, policies, all)
		controls = append(controls, loaded...)
	}
	proved.Controls = append(proved.Controls, controls...)
	proved.NotChecked = slices.Concat(policies.NotChecked(), unusedTemplates(all), proved.NotChecked)
	return timeout.Cause(ctx, err)
}

// unusedTemplates lists the templates of engines that have not been started, since no policy needs them.
func unusedTemplates(policies []manifest.Object) (unused []result.NotChecked) {
	started := product.EnginesFor(policies)
	for _, object := range policies {
		isLoaded := slices.ContainsFunc(started, func(engine product.Hosted) bool { return engine.Reads(object) })
		if product.IsTemplate(object) && !isLoaded && product.WhyUnenforceable(object, policies) == "" {
			unused = append(unused, result.NotChecked{Object: object.Body.GetKind() + "/" + object.Body.GetName(), Reason: "no policy that can run uses it, so it was not compiled"})
		}
	}
	return unused
}

func (t Target) hardensNodes() bool {
	return len(t.OwnNodes()) > 0 && t.Started.HardensNodes()
}

// unapplied lists the parts of a profile that this cluster is not known to have.
func (t Target) unapplied(hardening profile.Profile) (gaps []result.NotChecked) {
	for _, key := range hardening.RKE2.Unapplied(t.IsRKE2) {
		gaps = append(gaps, result.NotChecked{Object: "RKE2's setting " + key, Reason: "it has no effect on this cluster"})
	}
	if t.Cluster.Traits().UserOwned && hardening.HardensNodes() {
		gaps = append(gaps, result.NotChecked{Object: "profile " + string(profile.RKE2CIS), Reason: "only its admission side was proved; the nodes were not read"})
	}
	return gaps
}

func (t Target) install(ctx context.Context, hardening profile.Profile) error {
	objects, err := hardening.Objects()
	if err != nil || t.Cluster.Traits().EnforcesOwnProfile {
		return err
	}
	policies := t.NewDeployment(nil)
	if err := errors.Join(policies.Prerequisites(ctx, objects), policies.Refused()); err != nil || !t.hardensNodes() {
		return err
	}
	return cisaudit.Apply(ctx, t.Client, t.Started)
}
