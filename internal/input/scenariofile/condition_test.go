package scenariofile_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func resolveExpect(t *testing.T, caseKeys string, overrides scenariofile.Overrides) ([]scenario.Case, error) {
	text := "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ndeploy: [{name: a, component: fleet-agent, version: 0.9.5}]\ncases: [{name: c, " + caseKeys + "}]"
	loaded, err := scenariofile.Load(testenv.WriteFiles(t, map[string]string{"s.yaml": text}))
	if err != nil {
		return nil, err
	}
	return scenariofile.Resolve(loaded, overrides)
}

const alternatives = `[
  {when: {kubernetes: "<=1.30", profile: [baseline, privileged]}, state: ready},
  {when: {components: {fleet-agent: ">=0.10"}}, violations: [{source: psa, rule: sysctls}]},
  {state: admitted}]`

func TestTheFirstExpectationThatHoldsCounts(t *testing.T) {
	baseline := []profile.Name{profile.Baseline}
	newer := map[string]string{"fleet-agent": "0.10.2"}
	for _, test := range []struct {
		overrides scenariofile.Overrides
		want      result.State
	}{
		{scenariofile.Overrides{Kubernetes: release.V(1, 30, 9), Profiles: baseline, Components: newer}, result.Ready},
		{scenariofile.Overrides{Kubernetes: release.V(1, 31, 0), Profiles: baseline, Components: newer}, result.Blocked},
		{scenariofile.Overrides{Kubernetes: release.V(1, 30, 9)}, result.Admitted},
	} {
		cases, err := resolveExpect(t, "expect: "+alternatives, test.overrides)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(cases[0].Steps[0].Expect.WantedState()).To(Equal(test.want))
	}
}

func TestAStepsConditionIsAboutTheCaseAsItThenIs(t *testing.T) {
	g := NewWithT(t)
	cases, err := resolveExpect(t, fmt.Sprintf(
		"expect: %s, steps: [{deploy: [{name: a, version: 0.11.0}], expect: %[1]s}, {reconfigure: {profile: baseline}, expect: %[1]s}]", alternatives),
		scenariofile.Overrides{Kubernetes: release.V(1, 30, 3), Components: map[string]string{"fleet-agent": "0.8.0"}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cases[0].Components).To(Equal([]result.Component{{Name: "fleet-agent", Version: "0.8.0"}}))
	state := func(want result.State) OmegaMatcher { return HaveField("Expect.WantedState()", want) }
	g.Expect(cases[0].Steps).To(HaveExactElements(state(result.Admitted), state(result.Blocked), state(result.Ready)))
}

func TestAWrongConditionIsAnErrorWhereverItStands(t *testing.T) {
	for expect, want := range map[string]string{
		"{when: {kubernetes: 1.20}, state: ready}":                            "no expectation holds for Kubernetes 1.34",
		"[{state: ready}, {when: {kubernetes: 1.20}, state: ready}]":          "put it last",
		"[{when: {kubernetes: 1.20}}, {state: ready}]":                        "the expectation is empty",
		"[{when: {kubernetes: }, state: admitted}, {state: ready}]":           "kubernetes is empty",
		"[{when: {profile: restrictd}, state: admitted}, {state: ready}]":     `unknown profile "restrictd"`,
		"[{when: {components: {fleet: 1}}, state: admitted}, {state: ready}]": `the case has no component "fleet"`,
		"[{when: {profile: []}, state: admitted}, {state: ready}]":            "profile is empty",
		"[]": "the expectation is empty",
	} {
		NewWithT(t).Expect(resolveExpect(t, "expect: "+expect, scenariofile.Overrides{})).Error().To(MatchError(ContainSubstring(want)), expect)
	}
}
