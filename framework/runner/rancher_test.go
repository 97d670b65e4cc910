package runner_test

import (
	"encoding/base64"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv/rancherdouble"
)

func TestAnImportIsJudgedOnlyIfItsServerCanTell(t *testing.T) {
	const text = `{apiVersion: gauntlet/v1, kind: Scenario, name: s, cluster: {profile: baseline},
  deploy: [{component: rancher-agent, values: {server: true}}], cases: [{name: c, expect: {state: admitted}}]}`
	for lies, want := range map[bool]OmegaMatcher{false: end(result.Pass, ""), true: end(result.Error, "the cluster is active with no agent")} {
		g := NewWithT(t)
		options := localOptions(t)
		double := &rancherdouble.Server{ServerURL: "https://rancher.invalid", AlwaysActive: lies}
		server := httptest.NewServer(double)
		t.Cleanup(server.Close)
		options.Rancher = rancher.Options{URL: server.URL, Token: rancherdouble.APIKey}
		g.Expect(runPlan(t, planOf(t, testenv.WriteFiles(t, map[string]string{"s.yaml": text}), scenariofile.Overrides{}), options)["c"]).To(want)
		tokens, left := double.Tokens()
		g.Expect(left).To(BeZero())
		for name, content := range testenv.ReadFiles(t, options.Artifacts) {
			g.Expect(content).NotTo(Or(ContainSubstring(tokens[0][:20]), ContainSubstring(base64.StdEncoding.EncodeToString([]byte(tokens[0])))), name)
		}
	}
}
