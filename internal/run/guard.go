package run

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/rehearse"
)

const concurrentRequests = 16

// guard keeps the hardening proved while a case changes the cluster.
type guard struct {
	*workspace
	// Hardening is the session's until a step reconfigures the cluster.
	Hardening
	isReconfigured bool

	group plan.Group
	prove func(context.Context, profile.Profile) (Hardening, error)

	isAsController, isNearestSCC, isOnlyRefusals bool
	lending                                      sync.Mutex
}

// setHardening makes a proved profile the current one, and records its controls in the result.
func (g *guard) setHardening(proved Hardening) {
	g.Hardening = proved
	g.journal.result.CIS = proved.Benchmark
	g.journal.result.Controls = append(g.journal.result.Controls, proved.Controls...)
	if g.isAsController || proved.Profile.DependsOnGrants() {
		g.deployment.AsController = true
	}
	for _, one := range proved.NotChecked {
		g.journal.addNotChecked(one.Object, one.Reason)
	}
}

func (g *guard) server() rehearse.Server {
	return rehearse.Server{Client: g.Client, AwaitPolicies: g.awaitPolicies, Lending: &g.lending}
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
		g.journal.addNotChecked("profile "+string(profile.RKE2CIS), "only its admission side was reconfigured; the nodes stayed as they were")
	}
	g.journal.addModelled(g.group.Modelled(hardening)...)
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
	g.setHardening(proved)
	return nil
}

// checkClusterAlive runs after a time-out. It returns an error if the controllers or a kubelet have stopped, since the workload is then not
// to blame.
func (g *guard) checkClusterAlive(ctx context.Context, waitedFor string) error {
	var nodes []string
	for _, node := range g.OwnNodes() {
		nodes = append(nodes, node.Name())
	}
	if err := errors.Join(g.journal.addControls(g.Prover.Controllers(ctx)), g.journal.addControls(g.Prover.Kubelets(ctx, nodes))); err != nil {
		return fmt.Errorf("%s; %w", waitedFor, err)
	}
	return nil
}

// mayBeExempt is false for an admitted pod that has met the cluster's own default, and so needs no second question.
func (g *guard) mayBeExempt(pod *corev1.Pod) bool {
	if g.isOnlyRefusals {
		return false
	}
	settings := g.Profile.PodSecurity
	labels, isKnown := g.coverage.NamespaceLabels[pod.Namespace]
	// A stored pod may be from before a change of labels or of the profile.
	if settings == nil || !isKnown || g.Profile.DependsOnGrants() || g.journal.result.JudgedBy != result.DryRuns {
		return true
	}
	return settings.EnforcedIn(pod.Namespace, labels) != settings.Enforce || len(settings.ExemptUsernames) > 0 || pod.Spec.RuntimeClassName != nil
}

// addExempted records, for each admitted pod, the violations that it would have without its exemptions and grants.
func (g *guard) addExempted(ctx context.Context, observation *result.Observation, findings []observe.Finding) error {
	ctx, cancel := timeout.Within(kube.InBatch(ctx), g.applyBound(len(findings)), "checking for exemptions")
	defer cancel()
	found := make([][]violation.Violation, len(findings))
	faults := make([]error, len(findings))
	var asking errgroup.Group
	asking.SetLimit(concurrentRequests)
	for i, finding := range findings {
		if finding.Pod != nil && g.mayBeExempt(finding.Pod) {
			asking.Go(func() error {
				found[i], faults[i] = g.Prover.WouldRefuse(ctx, finding.Pod, g.isNearestSCC)
				if errors.Is(faults[i], control.ErrInconclusive) {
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
