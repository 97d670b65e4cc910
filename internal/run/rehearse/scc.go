package rehearse

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// NarrowToNearestSCC leaves each workload that the SCCs refuse with the faults that one of them finds. A refusal lists the faults
// of all that the pod may use, and it has to satisfy only one.
func (s Stage) NarrowToNearestSCC(ctx context.Context, findings []observe.Finding) error {
	for i, finding := range findings {
		if !isRefusedBy(finding, violation.SCC) {
			continue
		}
		for _, pod := range podsOf(finding) {
			name, faults, err := control.NearestSCC(ctx, s.Client, pod, func(ctx context.Context, pod *corev1.Pod) (string, error) {
				said, err := s.ask(ctx, pod)
				return said.refusal, err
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
