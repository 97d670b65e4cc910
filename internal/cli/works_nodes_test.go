//go:build nodes

package cli

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestNodesAChartsTestsRunAndItsServiceAnswers(t *testing.T) {
	testenv.Sandbox(t)
	files := worksChart()
	files["s.yaml"] = worksHeader + `
  - name: c
    expect: {state: ready}
    steps:
      - probe: {object: app/Service/web, http: {port: 80, from: team}, matches: ^ok$}
      - probe: {object: app/Deployment/web, log: listening, matches: ':\d+$'}
      - helmTest: web
      - deploy: [{name: web, values: {testPort: 81}}]
        expect: {state: ready}
      - {name: a test that fails, helmTest: web}
  - name: shut
    deploy: [{name: web, namespace: other}]
    expect: {state: ready}
    steps: [{probe: {object: other/Service/web, http: {port: 81}, timeout: 8s}}]
`
	w := newWorkplace(t, files)
	w.Expect(w.run("run", "s.yaml", "--provider=kind", "--stable-for=2s")).To(ends(1, "0 passed, 2 failed"))
	w.Expect(w.results()).To(HaveExactElements(
		And(HaveField("Reason", MatchRegexp(`^step 6 \(a test that fails\): .*app/Job/test`)), HaveField("Gaps", BeEmpty())),
		And(HaveField("Verdict", result.Fail), HaveField("Reason", ContainSubstring("from the namespace other: web.other.svc:81: Connection refused"))),
	))
}

func TestNightlyAServiceThatAPolicyShutsOffNamesThePolicy(t *testing.T) {
	testenv.Sandbox(t)
	files := worksChart()
	files["s.yaml"] = worksHeader + `
  - name: c
    cluster: {profile: rke2-cis}
    deploy: [{name: web, namespace: default}]
    expect: {state: ready}
    steps:
      - probe: {object: default/Service/web, http: {port: 80}}
      - probe: {object: default/Service/web, http: {port: 80, from: team}}
        expect: {violations: [{source: network, rule: default-network-policy, workload: default/Service/web}]}
`
	w := newWorkplace(t, files)
	w.Expect(w.run("run", "s.yaml", "--provider=kind", "--stable-for=2s")).To(ends(0, "1 passed"))
}
