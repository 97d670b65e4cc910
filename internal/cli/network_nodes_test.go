//go:build nodes

package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestNightlyTheFixForADroppedConnectionIsAPolicy(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, nil)
	app := testenv.Root("scenarios", "cis-network-policy", "app.yaml")
	w.Expect(w.run("check", app, "--profile=rke2-cis", "--provider=kind", "--fix", "--timeout=30s", "--stable-for=4s")).To(ends(1, "Ready on kind"))
	w.Expect(w.results()).To(ConsistOf(HaveField("Fix.Changes", ConsistOf(HaveField("Kind", result.NetworkPolicy)))))
}

func TestNightlyAProbeThatAPolicyDropsNamesThePolicy(t *testing.T) {
	testenv.Sandbox(t)
	app := testenv.ReadFiles(t, testenv.Root("scenarios", "cis-network-policy"))["app.yaml"]
	w := newWorkplace(t, map[string]string{"app.yaml": strings.Replace(app, "echo >/dev/tcp/web.default/80", "true", 1), "s.yaml": `
apiVersion: gauntlet/v1
kind: Scenario
name: s
cluster: {profile: rke2-cis}
cases:
  - name: c
    deploy: [{manifest: app.yaml}]
    expect: {state: ready}
    steps:
      - probe: {object: team/Deployment/client, exec: [timeout, "2", bash, -c, "echo >/dev/tcp/web.default/80"], timeout: 6s}
`})
	w.Expect(w.run("run", "s.yaml", "--provider=kind", "--stable-for=4s")).To(ends(1, "network/default-network-policy on team/Deployment/client"))
}

func TestNightlyACaseThatExpectsADropIsSkippedWhereNoneCanBeSeen(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, map[string]string{"broken": "#!/bin/sh\nexit 1\n", "s.yaml": `
apiVersion: gauntlet/v1
kind: Scenario
name: s
cluster: {profile: rke2-cis, node: {files: {/usr/local/sbin/nft: {mode: "0755", from: broken}}}}
cases:
  - name: c
    deploy: [{manifest: ` + testenv.Root("scenarios", "cis-network-policy", "app.yaml") + `}]
    expect: {violations: [{source: network, rule: default-network-policy}]}
`})
	w.Expect(w.run("run", "s.yaml", "--provider=kind")).To(ends(3, "use a node image that has nft"))
	w.Expect(w.results()).To(ConsistOf(HaveField("Verdict", result.Skip)))
}

func TestNightlyADropIsBlamedOnlyWhereItIsProvedAndNoOpeningMakesAPass(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, testenv.ReadFiles(t, "testdata/drops"))
	finished := w.run("run", "scenario.yaml", "--provider=kind", "--stable-for=4s", "--timeout=60s")
	ended := func(name string, verdict result.Verdict, more ...OmegaMatcher) OmegaMatcher {
		return And(append(more, HaveField("Case", name), HaveField("Verdict", verdict))...)
	}
	doubted := func(workload string) OmegaMatcher {
		return And(HaveField("Reason", ContainSubstring(workload)), HaveField("NotChecked", ContainElement(
			And(HaveField("Object", workload), HaveField("Reason", ContainSubstring("default/default-network-policy allows no Ingress"))))))
	}
	w.Expect(w.results()).To(ConsistOf(
		ended("api-server", result.Pass),
		ended("api-server-allowed", result.Pass),
		ended("init-containers", result.Pass),
		ended("slow-start", result.Pass, HaveField("NotChecked", Not(ContainElement(HaveField("Object", "team/Deployment/slow"))))),
		ended("job-that-retries", result.Fail, doubted("team/Job/migrate")),
		ended("hook-that-tries-once", result.Fail, doubted("team/Job/hook")),
		ended("beside-a-broken-one", result.Fail, HaveField("Violations", ConsistOf(HaveField("Workload", "team/Deployment/client")))),
	), finished.Stdout)
}
