package cisaudit

import (
	"errors"
	"fmt"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// section is a run of controls that a benchmark numbers one after another. An edition that drops a control renumbers
// those after it, so an id follows from a rule's place among the rules of its edition.
type section struct {
	prefix string
	// skipped is how many controls come before the first rule, and are not checked.
	skipped int
	rules   []rule
}

// rule is one control.
type rule struct {
	title string
	// since and until are the first and the last edition that have it. Zero is no limit.
	since, until benchmark
	check        check
	// waiver is nil where no profile may leave the control unmet.
	waiver waiver
}

type check func(snapshot) finding

type finding struct {
	status result.Compliance
	detail string
}

func judged(met bool, detail string) finding {
	if met {
		return finding{result.Met, detail}
	}
	return finding{result.Unmet, detail}
}

func (r rule) isIn(edition benchmark) bool {
	return edition >= r.since && (r.until == 0 || edition <= r.until)
}

func sections() []section {
	return []section{
		{prefix: "1.2", rules: apiServerRules()},
		{prefix: "1.3", rules: controllerManagerRules()},
		{prefix: "1.4", rules: schedulerRules()},
		{prefix: "2", rules: etcdRules()},
		{prefix: "3.2", rules: loggingRules()},
		{prefix: "4.2", rules: kubeletRules()},
		{prefix: "5.1", skipped: 4, rules: accountRules()},
		{prefix: "5.2", rules: podSecurityRules()},
		{prefix: "5.3", rules: networkRules()},
	}
}

// evaluate returns every control of the cluster's benchmark. The error names those that are unmet with no waiver.
func evaluate(found snapshot, hardening profile.Profile) ([]result.CISControl, error) {
	edition := benchmarkFor(found.kubernetes)
	var controls []result.CISControl
	var faults []error
	for _, section := range sections() {
		number := section.skipped
		for _, rule := range section.rules {
			if !rule.isIn(edition) {
				continue
			}
			number++
			finding := rule.check(found)
			control := result.CISControl{
				Benchmark: edition.String(), ID: fmt.Sprintf("%s.%d", section.prefix, number),
				Title: rule.title, Status: finding.status, Detail: finding.detail,
			}
			if control.Status == result.Unmet {
				if reason := rule.waiver.reason(found, hardening); reason != "" {
					control.Detail += "; " + reason
				} else {
					faults = append(faults, fmt.Errorf("%s %s (%s) is unmet: %s", edition, control.ID, control.Title, control.Detail))
				}
			}
			controls = append(controls, control)
		}
	}
	return controls, errors.Join(faults...)
}

// benchmark is an edition of the CIS Kubernetes Benchmark.
type benchmark int

// The editions, oldest first: their names do not sort.
const (
	cis1v6 benchmark = iota + 1
	cis1v20
	cis1v23
	cis1v24
	cis1v7
	cis1v8
	cis1v9
	cis1v10
	cis1v11
	cis1v12
)

type edition struct {
	// name is kube-bench's.
	name string
	// firstMinor is the first Kubernetes that the edition is for.
	firstMinor int
}

func editions() map[benchmark]edition {
	return map[benchmark]edition{
		cis1v6:  {"cis-1.6", 16},
		cis1v20: {"cis-1.20", 19},
		cis1v23: {"cis-1.23", 22},
		cis1v24: {"cis-1.24", 24},
		cis1v7:  {"cis-1.7", 25},
		cis1v8:  {"cis-1.8", 26},
		cis1v9:  {"cis-1.9", 27},
		cis1v10: {"cis-1.10", 28},
		cis1v11: {"cis-1.11", 29},
		cis1v12: {"cis-1.12", 32},
	}
}

// benchmarkFor returns the edition for a version, or the nearest one if none covers it.
func benchmarkFor(kubernetes release.Version) benchmark {
	newest := cis1v6
	for candidate, edition := range editions() {
		if kubernetes.Minor >= edition.firstMinor {
			newest = max(newest, candidate)
		}
	}
	return newest
}

func (b benchmark) String() string {
	return editions()[b].name
}
