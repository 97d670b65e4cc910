package page

import (
	"fmt"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

const (
	passedID  = "fleet/admission@1.30,baseline,fleet-agent=0.9.0"
	failedID  = "fleet/admission@1.34,restricted,fleet-agent=0.10.2"
	knownID   = "fleet/admission@1.30,restricted,fleet-agent=0.10.2"
	flakyID   = "fleet/admission@1.30,baseline,fleet-agent=0.9.0,kind"
	erroredID = "policy/admission@1.34,cis,gatekeeper=3.17.1"
	skippedID = "policy/admission@1.30,selinux,gatekeeper=3.17.1"
)

func passing(scenario, minor, profile, component, version string) result.Result {
	id := fmt.Sprintf("%s/admission@%s,%s,%s=%s", scenario, minor, profile, component, version)
	r := result.Result{
		ID: id, Scenario: scenario, Case: "admission", Provider: "local", Kubernetes: minor + ".3", Profiles: []string{profile},
		Components: []result.Component{{Name: component, Version: version}}, Rerun: []string{"gauntlet", "matrix", "my matrix.yaml", id},
	}.Ended(result.Pass, "")
	r.State = result.Admitted
	return r
}

// detailed is a failure with every field set, each to what say makes of a word of its own.
func detailed(say func(string) string) result.Result {
	found := func(rule string) []violation.Violation {
		return []violation.Violation{{Source: violation.PSA, Rule: say(rule), Workload: say("app/Pod/p"), Containers: []string{say("sidecar")}, Message: say(rule + " message")}}
	}
	r := passing("fleet", "1.34", "restricted", "fleet-agent", "0.10.2").Ended(result.Fail, say("the reason"))
	r.State = result.Blocked
	r.Seconds = 2.5
	r.Artifacts = "cases/failed"
	r.Input = say("input-sum")
	r.RKE2 = say("v1.34.3+rke2r1")
	r.Missing = found("absent")
	r.Unexpected = found("surprise")
	r.MissingWarnings = found("unwarned")
	r.UnexpectedWarnings = found("alarm")
	r.Violations = found("refused")
	r.Warnings = found("warned")
	r.Exempted = found("spared")
	r.Violations[0].Diagnosis = &violation.Diagnosis{Cause: violation.Cause(say("the cause")), Detail: say("the diagnosis")}
	r.Workloads = []result.Workload{{Workload: say("app/Job/j"), State: result.Stuck, Reason: say("quota")}}
	r.NotChecked = []result.NotChecked{{Object: say("Widget/w"), Reason: say("no controller")}}
	r.Modelled = []string{say("selinux-policy")}
	r.Controls = []result.Control{{Name: say("refuses root"), Verdict: result.Pass, Message: say("forbidden")}}
	r.CIS = []result.CISControl{{Benchmark: say("cis-1.9"), ID: say("1.2.3"), Title: say("audit is on"), Status: result.Unmet, Detail: say("no flag")}}
	stepwise := result.Observation{Violations: []violation.Violation{{Source: violation.PSA, Rule: say("stepwise")}}}
	r.Steps = []result.Step{{Name: say("harden it"), Action: say("reconfigure"), Outcome: result.Outcome{Verdict: result.Pass, Observation: stepwise}}}
	r.Product = &result.Product{
		Charts:     []result.Chart{{Name: say("the-chart"), Version: say("9.8.7"), Values: []string{say("ha.yaml")}}},
		Privileges: []result.Privilege{{Workload: say("app/DaemonSet/d"), Privilege: say("the node's network")}},
	}
	r.Earlier = []result.Attempt{{Verdict: result.Error, Reason: say("etcd stopped"), Artifacts: "attempts/1"}}
	r.KnownFailure = &result.KnownFailure{Link: say("https://example.com/issues/1"), Expires: say("2020-01-31"), Standing: result.Expired}
	r.Timeline = []result.Moment{{Seconds: 0, Text: say("applied")}, {Seconds: 1.5, Text: say("settled")}}
	r.Images = []result.Image{{Reference: say("agent:1"), Source: say("agent.tar")}}
	r.ImageDigests = []result.ImageDigest{{Reference: say("agent:2"), Digest: say("sha256:abc")}}
	return r
}

func plainly(word string) string {
	return word
}

// night has a cell of every status.
func night() resultfile.Results {
	flaky := passing("fleet", "1.30", "baseline", "fleet-agent", "0.9.0")
	flaky.ID = flakyID
	flaky.Provider = "kind"
	flaky.State = result.Ready
	flaky.Flaky = true
	known := passing("fleet", "1.30", "restricted", "fleet-agent", "0.10.2").Ended(result.Fail, "1 missing violation")
	known.KnownFailure = &result.KnownFailure{Link: "https://example.com/issues/2", Expires: "2031-05-31", Standing: result.Excused}
	errored := passing("policy", "1.34", "cis", "gatekeeper", "3.17.1").Ended(result.Error, "no cluster")
	skipped := passing("policy", "1.30", "selinux", "gatekeeper", "3.17.1").Ended(result.Skip, "needs QEMU")
	errored.State = ""
	skipped.State = ""
	results := resultfile.New([]result.Result{passing("fleet", "1.30", "baseline", "fleet-agent", "0.9.0"), flaky, known, skipped, errored, detailed(plainly)})
	results.Matrix = &resultfile.Matrix{Name: "nightly", Cells: len(results.Results)}
	return results
}
