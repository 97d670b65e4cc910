package run

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/evidence"
	"github.com/gauntlet-e2e/gauntlet/internal/run/helm"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// Job is a case, with all that it needs from its session.
type Job struct {
	Case scenario.Case
	Path result.Path
	// Blank is the result as the plan has filled it in.
	Blank result.Result
	// NeedsNode is set for a case that is about more than admission, and IsAlone for one that has the cluster to itself.
	NeedsNode, IsAlone bool

	Site      Site
	Group     plan.Group
	Hardening Hardening
	// Prove proves a profile that a step has put in force.
	Prove    func(context.Context, profile.Profile) (Hardening, error)
	Agent    Agent
	Evidence *evidence.Case
}

// newCase wires the stages together.
func newCase(job Job) *Case {
	spec := job.Case
	w := &workspace{
		Site: job.Site, followsPods: job.NeedsNode && job.Site.RunsPods(),
		coverage: job.newCoverage(), journal: &journal{started: time.Now(), result: job.Blank},
	}
	g := &guard{workspace: w, group: job.Group, prove: job.Prove, isAsController: spec.AsController, isNearestSCC: spec.NearestSCC, isOnlyRefusals: spec.OnlyRefusals}
	w.deployment = job.Site.NewDeployment(g.awaitPolicies)
	g.setHardening(job.Hardening)

	c := &Case{workspace: w, spec: spec, needsNode: job.NeedsNode, guard: g, agent: job.Agent, evidence: job.Evidence}
	// An agent needs its real image, since a stand-in connects to no server.
	images := &imageSupply{workspace: w, standIns: spec.StandIns, needsReal: spec.RealImages || slices.ContainsFunc(spec.Steps, scenario.Step.Imports)}
	c.deployer = &deployer{workspace: w, guard: g, images: images, engines: &engines{workspace: w, guard: g}, hosted: &hosted{workspace: w}}
	w.journal.result.JudgedBy = job.Path
	if job.Path == result.DryRuns {
		c.deployer.prediction = &prediction{workspace: w, guard: g}
	}
	c.denials = &denials{workspace: w, guard: g, steps: spec.Steps, modules: spec.Setup.Modules, findings: map[int][]observe.Finding{}}
	c.drops = &drops{workspace: w, guard: g, doubts: map[string][]string{}}
	dryRuns := &rehearsal{workspace: w, guard: g}
	c.releases = &releases{
		workspace: w, Releases: helm.New(job.Site.Client.RESTConfig()), guard: g, deployer: c.deployer, rehearsal: dryRuns, denials: c.denials, drops: c.drops,
		judged: map[types.UID]bool{}, failed: map[string]string{}, neverInstalled: map[string]bool{},
	}
	c.observer = &observer{
		workspace: w, guard: g, releases: c.releases, rehearsal: dryRuns, policyCheck: &policyCheck{workspace: w, guard: g}, denials: c.denials, drops: c.drops,
		prediction: c.deployer.prediction, hearing: &hearing{workspace: w, guard: g}, agent: job.Agent, stepCount: len(spec.Steps), isAlone: job.IsAlone, stable: observe.Stable{},
	}
	if job.Site.RunsPods() {
		c.observer.scope = g.Watcher.NewScope()
	}
	return c
}

// newCoverage starts with the policies that are not the case's own and are not in force, each of which is a gap if it applies.
func (j Job) newCoverage() *account.Coverage {
	coverage := account.NewCoverage(slices.DeleteFunc(slices.Clone(j.Case.OtherPolicies), func(policy manifest.Object) bool {
		return j.Site.Engines.Enforces(policy)
	}))
	policies := j.Hardening.Profile.Policies
	for _, policy := range policies {
		if why := product.WhyUnenforceable(policy, policies); why != "" && account.IsPolicy(policy) {
			coverage.Undeployed = append(coverage.Undeployed, policy)
			coverage.Unproved[policy.ID()] = why
		}
	}
	return coverage
}

// Agent links one case to a server that manages clusters. The server writes the manifest of an agent, which the case deploys.
type Agent interface {
	// Register imports the cluster, and returns the agent's manifest and the controls that were run. A later call is for the same import.
	Register(ctx context.Context, wanted scenario.Import) ([]manifest.Object, []result.Control, error)
	// IsAgent reports whether an object is the agent's workload.
	IsAgent(object manifest.Object) bool
	// Confirm changes the state of an agent that is Ready if the server does not see it, and returns what it could not check.
	Confirm(ctx context.Context, agent *result.Workload) ([]result.NotChecked, error)
	// InstallsIn reports whether the server installs workloads of its own in a namespace.
	InstallsIn(namespace string) bool
	// CheckNoTraces returns an error if the server may have changed the cluster, which then cannot be reused.
	CheckNoTraces() error
	// Logs returns what can be read of the server's logs, by the name of their file.
	Logs(ctx context.Context) map[string]string
}
