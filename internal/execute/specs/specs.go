// Package specs turns a plan into Ginkgo specs.
package specs

import (
	"context"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// suiteTimeout takes the place of Ginkgo's one hour: every wait in a case has a bound of its own.
const suiteTimeout = 7 * 24 * time.Hour

// Suite is a plan, and how to run it.
type Suite struct {
	Plan planner.Plan
	// Options returns the options for a group's cluster.
	Options func(plan.Group) runner.Options
	// Report, if set, gets each result as soon as it is known, from any goroutine.
	Report func(result.Result)
	// MaySkip, if set, says which skips are expected. Any other fails its spec.
	MaySkip func(result.Result) bool
}

// Run adds a container for each cluster and a spec for each case, and runs them with any other specs of the package.
// Like ginkgo.RunSpecs, it can be called once in a process. Ending the context ends the cases that are left.
func (s Suite) Run(ctx context.Context, t ginkgo.GinkgoTestingT, description string) bool {
	gomega.RegisterFailHandler(ginkgo.Fail)
	selected := map[string]bool{}
	for _, group := range s.Plan.Groups {
		s.describeGroup(ctx, group, selected)
	}
	for _, unrun := range s.Plan.Unrun {
		ginkgo.It(unrun.ID, caseLabels(unrun.Scenario, unrun.Case), func() { s.assert(unrun) })
	}

	config, reporting := ginkgo.GinkgoConfiguration()
	config.FailOnEmpty = true
	if config.Timeout == types.NewDefaultSuiteConfig().Timeout {
		config.Timeout = suiteTimeout
	}
	// A cluster starts its cases all at once, so it must know beforehand which of them the filters leave.
	for _, spec := range ginkgo.PreviewSpecs(description, config).SpecReports {
		selected[spec.LeafNodeText] = spec.State == types.SpecStatePassed
	}
	return ginkgo.RunSpecs(t, description, config, reporting)
}

func (s Suite) describeGroup(ctx context.Context, group plan.Group, selected map[string]bool) {
	ginkgo.Describe(group.Name, ginkgo.Ordered, ginkgo.ContinueOnFailure, groupLabels(group), func() {
		var running *runningGroup
		ginkgo.BeforeAll(func() {
			chosen := group
			chosen.Cases = slices.DeleteFunc(slices.Clone(group.Cases), func(c scenario.Case) bool { return !selected[c.ID()] })
			options := s.Options(chosen)
			// A node's own context ends with the node, and the cluster must outlive this one.
			running = startGroup(ctx, chosen, options, s.Report)
			ginkgo.DeferCleanup(func(context.Context) error { return running.stop() },
				ginkgo.NodeTimeout(2*options.Timeouts.WithDefaults().Cleanup))
		})
		for _, c := range group.Cases {
			ginkgo.It(c.ID(), caseLabels(c.Scenario, c.Name), func(ctx context.Context) {
				outcome, err := running.await(ctx, c.ID())
				gomega.Expect(err).NotTo(gomega.HaveOccurred())
				s.assert(outcome)
			})
		}
	})
}

func (s Suite) assert(outcome result.Result) {
	if outcome.Verdict == result.Skip && (s.MaySkip == nil || s.MaySkip(outcome)) {
		ginkgo.Skip(outcome.Reason)
	}
	if outcome.Verdict != result.Pass {
		ginkgo.Fail(report.Text{}.Result(outcome))
	}
}

func groupLabels(group plan.Group) ginkgo.Labels {
	labels := ginkgo.Label(group.Provider, "provider:"+group.Provider, "kubernetes:"+group.Kubernetes.Series())
	for _, name := range group.Profile.Labels() {
		labels = append(labels, "profile:"+name)
	}
	return labels
}

func caseLabels(scenario, name string) ginkgo.Labels {
	return ginkgo.Label(scenario, "scenario:"+scenario, "case:"+name)
}
