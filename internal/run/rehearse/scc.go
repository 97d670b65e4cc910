package rehearse

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// NarrowToNearestSCC replaces the violations of each workload that the SCCs refuse with those of the nearest SCC. A refusal lists the
// faults of every SCC that the pod may use, but the pod has to satisfy only one.
func (s Server) NarrowToNearestSCC(ctx context.Context, findings []observe.Finding) error {
	const concurrentWorkloads = 8
	all := sync.OnceValues(func() ([]scc.Constraints, error) { return s.Client.SCCs(ctx) })
	asking, askingCtx := errgroup.WithContext(kube.InBatch(ctx))
	asking.SetLimit(concurrentWorkloads)
	for i, finding := range findings {
		if isRefusedBy(finding, violation.SCC) {
			asking.Go(func() error {
				candidates, err := all()
				if err == nil {
					err = s.narrow(askingCtx, &findings[i], candidates)
				}
				if err != nil {
					return fmt.Errorf("finding the nearest SCC of %s: %w", finding.Workload.Workload, err)
				}
				return nil
			})
		}
	}
	return asking.Wait()
}

func (s Server) narrow(ctx context.Context, finding *observe.Finding, candidates []scc.Constraints) error {
	for _, pod := range podsOf(*finding) {
		name, faults, err := control.NearestSCC(candidates, s.Client.Version, pod, func(pod *corev1.Pod) (string, error) {
			answered, err := s.ask(ctx, pod)
			return answered.refusal, err
		})
		if err != nil {
			return err
		}
		if name != "" {
			finding.Violations = violation.On(finding.Workload.Workload, faults)
			finding.NearestSCC = name
		}
	}
	return nil
}
