package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/cisaudit"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// proved is a profile that a cluster has been shown to have, and the means of watching it from then on.
type proved struct {
	profile    profile.Profile
	watcher    *observe.Watcher
	prover     *control.Prover
	controls   []result.Control
	benchmark  []result.CISControl
	notChecked []result.NotChecked
}

// ControlError is the error of a cluster that started, but is not hardened as its profile says.
type ControlError struct {
	error
	Controls []result.Control
	CIS      []result.CISControl
}

func (s *Session) proveAtStart(ctx context.Context) (err error) {
	s.options.Progress.Begin("proving the profile")
	if s.proved, err = s.prove(ctx, s.group.Profile); err != nil {
		return err
	}
	s.group.Profile = s.proved.profile
	// The user's policies come last, since they might refuse what the other controls send.
	for _, prove := range []func(context.Context) ([]result.Control, error){s.proveSELinux, s.installPolicies} {
		controls, err := prove(ctx)
		if s.proved.controls = append(s.proved.controls, controls...); err != nil {
			return ControlError{error: err, Controls: s.proved.controls, CIS: s.proved.benchmark}
		}
	}
	return nil
}

func (s *Session) installPolicies(ctx context.Context) (controls []result.Control, err error) {
	ctx, cancel := s.within(ctx, s.options.Timeouts.Control, "installing the profile's policies")
	defer cancel()
	policies := s.newDeployment(func(ctx context.Context) (err error) {
		controls, err = s.proved.prover.AwaitPolicies(ctx)
		return err
	})
	policies.IsProfile = true
	if err = policies.Namespaces(ctx, s.group.Profile.Policies); err == nil {
		err = policies.Prerequisites(ctx, s.group.Profile.Policies)
	}
	s.idlePolicies = policies.NotChecked()
	return controls, withCause(ctx, errors.Join(err, policies.Refused()))
}

// prove also opens new watches: after a restart of the API server, the old ones are stale until they reconnect.
func (s *Session) prove(ctx context.Context, hardening profile.Profile) (proved, error) {
	ctx, cancel := s.within(ctx, s.options.Timeouts.Control, "proving the profile")
	defer cancel()
	p := proved{profile: hardening}
	if err := s.prepare(ctx, hardening, &p); err != nil {
		return p, withCause(ctx, err)
	}
	var err error
	if p.controls, err = p.prover.Profile(ctx); err == nil && s.hardensNodes() {
		var audit cisaudit.Report
		audit, err = cisaudit.Audit(ctx, s.Client, s.cluster, s.group.Profile, s.images)
		p.controls, p.benchmark, p.notChecked = append(p.controls, audit.Controls...), audit.Benchmark, audit.NotChecked
	}
	p.notChecked = append(p.notChecked, s.unapplied(hardening)...)
	if err != nil {
		return p, ControlError{error: withCause(ctx, err), Controls: p.controls, CIS: p.benchmark}
	}
	return p, nil
}

func (s *Session) hardensNodes() bool {
	return len(s.ownNodes()) > 0 && s.group.Profile.HardensNodes()
}

// unapplied lists the parts of a profile that this cluster is not known to have.
func (s *Session) unapplied(hardening profile.Profile) (gaps []result.NotChecked) {
	for _, key := range hardening.RKE2.Unapplied(s.options.Provider.Capabilities().Has(capability.RKE2)) {
		gaps = append(gaps, result.NotChecked{Object: "RKE2's setting " + key, Reason: "it has no effect on this cluster"})
	}
	if s.cluster.Traits().Borrowed && hardening.HardensNodes() {
		gaps = append(gaps, result.NotChecked{Object: "profile " + string(profile.RKE2CIS), Reason: "only its admission side was proved; the nodes were not read"})
	}
	return gaps
}

func (s *Session) prepare(ctx context.Context, hardening profile.Profile, p *proved) (err error) {
	if p.watcher, err = observe.Watch(s.life, s.Client); err != nil {
		return err
	}
	if err := s.install(ctx, hardening); err != nil {
		return fmt.Errorf("installing the profile: %w", err)
	}
	if p.prover, err = control.NewProver(ctx, s.Client, hardening, s.options.Timeouts); err != nil {
		return err
	}
	if s.cluster.Traits().Borrowed {
		if p.profile, err = p.prover.Learn(ctx); err != nil {
			return fmt.Errorf("learning what the cluster enforces: %w", err)
		}
	}
	return p.watcher.Synced(ctx)
}

func (s *Session) install(ctx context.Context, hardening profile.Profile) error {
	objects, err := hardening.Objects()
	if err != nil || s.cluster.Traits().SelfHardened {
		return err
	}
	policies := s.newDeployment(nil)
	if err := errors.Join(policies.Prerequisites(ctx, objects), policies.Refused()); err != nil || !s.hardensNodes() {
		return err
	}
	return cisaudit.Apply(ctx, s.Client, s.group.Profile)
}
