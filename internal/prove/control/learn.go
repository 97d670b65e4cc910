package control

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// Learn finds out what the user's own cluster enforces in a new namespace. An AsFound profile becomes what was found. Any other stays as it
// is, and the controls then check the cluster against it.
func (p *Prover) Learn(ctx context.Context) (profile.Profile, error) {
	if p.profile.AsFound && p.client.Serves(ctx, scc.Group) {
		found, err := profile.Resolve(profile.Request{Kubernetes: p.client.Version, Names: []profile.Name{profile.OpenShift4}})
		if err != nil {
			return p.profile, err
		}
		p.profile.Names = found.Names
		p.profile.OpenShift = found.OpenShift
		if err := p.createOrdinaryUser(ctx); err != nil {
			return p.profile, err
		}
	}
	if p.profile.PodSecurity == nil && !p.profile.AsFound {
		return p.profile, nil
	}
	enforced, _, err := p.enforcedIn(ctx, p.namespace)
	if err != nil {
		return p.profile, err
	}
	settings := admission.PodSecurity{Enforce: enforced}
	switch {
	case !p.profile.AsFound:
		settings = *p.profile.PodSecurity
	case p.profile.OpenShift == nil:
		p.profile.Names = []profile.Name{profile.Name(enforced.Level)}
	}
	// Warnings refuse nothing, so a cluster need not have them.
	settings.Warn = admission.Policy{Level: admission.LevelPrivileged}
	if p.client.Version.AtLeast(1, 23, 0) || enforced.Level != admission.LevelPrivileged || !p.profile.AsFound {
		p.profile.PodSecurity = &settings
	}
	return p.profile, nil
}

// enforcedIn sends a pod that breaks both levels, and reads the policy in force from the answer.
func (p *Prover) enforcedIn(ctx context.Context, namespace string) (policy admission.Policy, answer string, err error) {
	refusal, err := dryRunPod(ctx, p.client.Typed, namespace, podAt(admission.LevelPrivileged))
	policy = admission.Policy{Level: levelShownBy(rules.FromRefusal(refusal, p.client.Version)), Version: "latest"}
	if named, isNamed := psa.PolicyIn(refusal); isNamed {
		_, policy.Version, _ = strings.Cut(named, ":")
	}
	return policy, cmp.Or(refusal, "admitted"), err
}

// learnNamespace records what holds in a namespace whose exemption, if it has one, cannot be known beforehand.
func (p *Prover) learnNamespace(name string) proof.Proof {
	return proof.Proof{Name: "psa is read in namespace " + name, Prove: func(ctx context.Context) (string, error) {
		// This proof waits for admission to see a new label. It never passes in an exempt namespace, whose policy is read below.
		if answer, err := p.namespaceProof(name).Prove(ctx); err == nil {
			return answer, nil
		}
		policy, answer, err := p.enforcedIn(ctx, name)
		return fmt.Sprintf("it has %s, unlike other namespaces: %s", policy, answer), err
	}}
}
