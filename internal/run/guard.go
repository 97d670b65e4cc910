package run

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/rehearse"
)

// podCreator creates bare Pods where the creator's rights count, since an administrator may use any SCC or PodSecurityPolicy.
// It may create pods in every namespace, and has no right to a policy of its own.
const podCreator = "system:serviceaccount:kube-system:replicaset-controller"

const concurrentRequests = 16

// guard keeps the hardening proved while a case changes the cluster.
type guard struct {
	*workspace
	// Hardening is the session's until a step reconfigures the cluster.
	Hardening
	isReconfigured bool

	group plan.Group
	prove func(context.Context, profile.Profile) (Hardening, error)

	isAsController, isNearestSCC bool
}

// adopt goes on with a profile that has been proved, and puts its proofs in the result.
func (g *guard) adopt(proved Hardening) {
	g.Hardening = proved
	g.journal.result.CIS = proved.Benchmark
	g.journal.result.Controls = append(g.journal.result.Controls, proved.Controls...)
	if g.isAsController || proved.Profile.DependsOnGrants() {
		g.deployment.PodCreator = podCreator
	}
	for _, one := range proved.NotChecked {
		g.journal.skipCheck(one.Object, one.Reason)
	}
}

func (g *guard) stage() rehearse.Stage {
	return rehearse.Stage{Client: g.Client, AwaitPolicies: g.awaitPolicies}
}

func (g *guard) awaitPolicies(ctx context.Context) error {
	return g.journal.addControls(g.Prover.AwaitPolicies(ctx))
}

func (g *guard) proveNamespaces(ctx context.Context) error {
	return g.journal.addControls(g.Prover.Namespaces(ctx, g.deployment.NamespaceNames()))
}

// reconfigure changes admission only. The nodes and the components' other flags stay as the cluster was started.
func (g *guard) reconfigure(ctx context.Context, hardening profile.Profile) error {
	started := g.group.Profile
	if g.RunsPods() && hardening.HardensNodes() != started.HardensNodes() {
		g.journal.skipCheck("profile "+string(profile.RKE2CIS), "only its admission side was reconfigured; the nodes stayed as they were")
	}
	g.journal.model(g.group.Modelled(hardening)...)
	admissionOnly := hardening
	admissionOnly.Names = started.Names
	err := g.Cluster.Reconfigure(ctx, admissionOnly)
	g.isReconfigured = g.isReconfigured || !IsSkip(err)
	if err != nil {
		return fmt.Errorf("reconfiguring the cluster: %w", err)
	}
	proved, err := g.prove(ctx, hardening)
	if err != nil {
		return g.journal.addControls(proved.Controls, err)
	}
	g.adopt(proved)
	return nil
}

// blameCluster returns an error if a time-out was the cluster's doing rather than the workload's.
func (g *guard) blameCluster(ctx context.Context, waitedFor string) error {
	var nodes []string
	for _, node := range g.OwnNodes() {
		nodes = append(nodes, node.Name())
	}
	if err := errors.Join(g.journal.addControls(g.Prover.Controllers(ctx)), g.journal.addControls(g.Prover.Kubelets(ctx, nodes))); err != nil {
		return fmt.Errorf("%s; %w", waitedFor, err)
	}
	return nil
}

func (g *guard) addExempted(ctx context.Context, observation *result.Observation, findings []observe.Finding) error {
	ctx, cancel := timeout.Within(ctx, g.Timeouts.Apply, "checking for exemptions")
	defer cancel()
	found := make([][]violation.Violation, len(findings))
	faults := make([]error, len(findings))
	var asking errgroup.Group
	asking.SetLimit(concurrentRequests)
	for i, finding := range findings {
		if finding.Pod != nil {
			asking.Go(func() error {
				if found[i], faults[i] = g.Prover.WouldRefuse(ctx, finding.Pod, g.isNearestSCC); errors.Is(faults[i], control.ErrInconclusive) {
					return nil
				}
				return faults[i]
			})
		}
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	for i, finding := range findings {
		if faults[i] != nil {
			observation.NotChecked = append(observation.NotChecked, result.NotChecked{Object: finding.Workload.Workload, Reason: faults[i].Error()})
		}
		observation.Exempted = append(observation.Exempted, violation.On(finding.Workload.Workload, found[i])...)
	}
	observation.Exempted = violation.Set(observation.Exempted)
	return nil
}
