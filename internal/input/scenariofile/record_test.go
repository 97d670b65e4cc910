package scenariofile_test

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const recordHeader = `# The header.
apiVersion: gauntlet/v1
kind: Scenario
name:    web   # spaced as its author likes

deploy: [{manifest: pod.yaml}]
cases:
`

func TestRecordChangesOnlyTheExpectation(t *testing.T) {
	const newEntry = "{source: psa, rule: privileged, workload: default/Pod/p, containers: [c]}"
	privileged := violation.Violation{Source: violation.PSA, Rule: "privileged", Workload: "default/Pod/p", Containers: []string{"c"}, Message: "text"}
	blocked := result.Observation{State: result.Blocked, Violations: []violation.Violation{privileged}}
	for name, test := range map[string]struct {
		before, after string
		step          int
		observed      result.Observation
	}{
		"a state becomes violations": {
			before:   "  - name: a\n    # Above.\n    expect: {state: admitted} # Beside.\n\n  # The next.\n  - name: b\n    expect: {state: admitted}\n",
			after:    "  - name: a\n    # Above.\n    expect: # Beside.\n      violations:\n        - " + newEntry + "\n\n  # The next.\n  - name: b\n    expect: {state: admitted}\n",
			observed: blocked,
		},
		"violations become a state": {
			before:   "- expect:\n    violations:\n    # Why.\n    - source: psa # Who.\n      rule: privileged\n  name: a\n",
			after:    "  # Why.\n  # Who.\n- expect:\n    state: admitted\n  name: a\n",
			observed: result.Observation{State: result.Admitted},
		},
		"an entry that is met stays": {
			before: "  - name: a\n    expect:\n      violations:\n        # Loose on purpose.\n        - {source: psa, rule: privileged, message: tex}\n" +
				"        - {source: psa, rule: sysctls}\n",
			after:    "  - name: a\n    expect:\n      violations:\n        # Loose on purpose.\n        - {source: psa, rule: privileged, message: tex}\n",
			observed: blocked,
		},
		"there is none yet": {
			before:   "  - name: a\n    summary: >\n      Two\n      lines.\n  # The end.\n",
			after:    "  - name: a\n    summary: >\n      Two\n      lines.\n    expect:\n      violations:\n        - " + newEntry + "\n  # The end.\n",
			observed: blocked,
		},
		"another case shares it": {
			before:   "  - name: a\n    expect: &same {state: admitted}\n  - name: b\n    expect: *same # As above.\n",
			after:    "  - name: a\n    expect: &same\n      violations:\n        - " + newEntry + "\n  - name: b\n    expect: {state: admitted} # As above.\n",
			observed: blocked,
		},
		"it is another case's": {
			before:   "  - &b\n    name: b\n    expect: {state: admitted}\n  - <<: *b\n    name: a\n",
			after:    "  - &b\n    name: b\n    expect: {state: admitted}\n  - <<: *b\n    name: a\n    expect:\n      violations:\n        - " + newEntry + "\n",
			observed: blocked,
		},
		"one of several holds": {
			before:   "  - name: a\n    expect:\n      - when: {profile: baseline}\n        state: admitted\n      - state: admitted\n",
			after:    "  - name: a\n    expect:\n      - when: {profile: baseline}\n        state: admitted\n      - violations:\n          - " + newEntry + "\n",
			observed: blocked,
		},
		"a case on one line": {
			before:   "  - {name: a, expect: {violations: [{source: psa, rule: sysctls}]}} # Mine.\n\n  - name:   b\n    expect: &b # Its own.\n      state: admitted\n",
			after:    "  - {name: a, expect: {state: admitted}} # Mine.\n\n  - name:   b\n    expect: &b # Its own.\n      state: admitted\n",
			observed: result.Observation{State: result.Admitted},
		},
		"a step on one line": {
			before:   "  - name: a\n    expect: {state: admitted}\n    steps:\n      - {delete: {podsOf: default/Pod/p}, expect: {violations: [{source: psa, rule: sysctls}]}}\n",
			after:    "  - name: a\n    expect: {state: admitted}\n    steps:\n      - {delete: {podsOf: default/Pod/p}, expect: {state: admitted}}\n",
			step:     1,
			observed: result.Observation{State: result.Admitted},
		},
	} {
		for encoding, encode := range map[string]func(string) string{
			"plain":        func(text string) string { return text },
			"BOM and CRLF": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(name+", "+encoding, func(t *testing.T) {
				g := NewWithT(t)
				before := encode(recordHeader + test.before)
				dir := testenv.WriteFiles(t, map[string]string{"s.yaml": before, "pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: p}}"})
				selected, err := scenariofile.Select(nil, []string{filepath.Join(dir, "s.yaml", "a")})
				g.Expect(err).NotTo(HaveOccurred())
				cases, err := scenariofile.Resolve(selected, scenariofile.Overrides{Recording: true})
				g.Expect(err).NotTo(HaveOccurred())
				after, err := scenariofile.Record(cases[0], []byte(before), test.step, verdict.Judge(*cases[0].Steps[test.step].Expect, test.observed))
				g.Expect(string(after), err).To(Equal(encode(recordHeader + test.after)))
			})
		}
	}
}

func TestAStuckWorkloadIsNotRecorded(t *testing.T) {
	c := scenario.Case{Steps: []scenario.Step{{Expect: &verdict.Expectation{State: result.Admitted}}}}
	for state, want := range map[result.State]int{result.Stuck: -1, result.Blocked: 0, result.Admitted: -1} {
		outcome := verdict.Judge(*c.Steps[0].Expect, result.Observation{State: state})
		NewWithT(t).Expect(scenariofile.StepToRecord(c, result.Result{Outcome: outcome, Steps: []result.Step{{Outcome: outcome}}})).To(Equal(want), string(state))
	}
}
