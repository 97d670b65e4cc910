package observe

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Observation sums the report up. The state is that of the workload that got least far.
func (r Report) Observation() result.Observation {
	observation := result.Observation{State: result.Ready, Warnings: violation.Set(r.Warnings)}
	progress := []result.State{result.Stuck, result.Blocked, result.Admitted, result.Ready}
	var reasons []string
	for _, finding := range r.Findings {
		observation.Workloads = append(observation.Workloads, finding.Workload)
		observation.Violations = append(observation.Violations, finding.Violations...)
		if slices.Index(progress, finding.State) < slices.Index(progress, observation.State) {
			observation.State = finding.State
		}
		if finding.State == result.Stuck {
			reasons = append(reasons, finding.Workload.Workload+": "+finding.Reason)
		}
	}
	if len(r.Findings) == 0 {
		observation.State, reasons = result.Stuck, []string{"nothing that was deployed makes a pod"}
	}
	observation.Violations, observation.Reason = violation.Set(observation.Violations), strings.Join(reasons, "; ")
	return observation
}
