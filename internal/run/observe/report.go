package observe

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Report is what became of a case's objects.
type Report struct {
	// Findings has every workload, and every other object that the server refused.
	Findings []Finding
	Warnings []violation.Violation
	// TimedOut is set if a workload is stuck only because the wait ended.
	TimedOut bool
}

// Observation sums up the report. Its state is that of the workload that got least far, and a workload's state is that of its worst
// finding. A pod that was admitted in a dry run does not keep the others from counting as ready.
func (r Report) Observation() result.Observation {
	observation := result.Observation{State: result.Ready, Warnings: violation.Set(r.Warnings)}
	hasReady := slices.ContainsFunc(r.Findings, func(finding Finding) bool { return finding.State == result.Ready })
	indexes := map[string]int{}
	var reasons []string
	for _, finding := range r.Findings {
		isAside := hasReady && finding.IsRehearsed && finding.State == result.Admitted
		if index, isListed := indexes[finding.Workload.Workload]; !isListed {
			indexes[finding.Workload.Workload] = len(observation.Workloads)
			observation.Workloads = append(observation.Workloads, finding.Workload)
		} else if !isAside && isBehind(finding.State, observation.Workloads[index].State) {
			observation.Workloads[index] = finding.Workload
		}
		observation.Violations = append(observation.Violations, finding.Violations...)
		if !isAside && isBehind(finding.State, observation.State) {
			observation.State = finding.State
		}
		if finding.State == result.Stuck {
			reasons = append(reasons, finding.Workload.Workload+": "+finding.Reason)
		}
	}
	if len(r.Findings) == 0 {
		observation.State = result.Stuck
		reasons = []string{"nothing that was deployed makes a pod"}
	}
	observation.Violations = violation.Set(observation.Violations)
	observation.Reason = strings.Join(reasons, "; ")
	return observation
}

func isBehind(state, other result.State) bool {
	progress := []result.State{result.Stuck, result.Blocked, result.Admitted, result.Ready}
	return slices.Index(progress, state) < slices.Index(progress, other)
}

// With returns the findings and warnings of both reports.
func (r Report) With(other Report) Report {
	return Report{
		Findings: slices.Concat(r.Findings, other.Findings), Warnings: slices.Concat(r.Warnings, other.Warnings),
		TimedOut: r.TimedOut || other.TimedOut,
	}
}
