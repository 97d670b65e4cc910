package rehearse

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// NarrowToNearestSCC replaces the violations of each workload that the SCCs refuse with those of the nearest SCC. A refusal lists the
// faults of every SCC that the pod may use, but the pod has to satisfy only one.
func (s Server) NarrowToNearestSCC(ctx context.Context, findings []observe.Finding) error {
	for i, finding := range findings {
		if !isRefusedBy(finding, violation.SCC) {
			continue
		}
		for _, pod := range podsOf(finding) {
			name, faults, err := control.NearestSCC(ctx, s.Client, pod, func(ctx context.Context, pod *corev1.Pod) (string, error) {
				answered, err := s.ask(ctx, pod)
				return answered.refusal, err
			})
			if err != nil {
				return fmt.Errorf("finding the nearest SCC of %s: %w", finding.Workload.Workload, err)
			}
			if name != "" {
				findings[i].Violations = violation.On(finding.Workload.Workload, faults)
				findings[i].NearestSCC = name
			}
		}
	}
	return nil
}
