package scenariofile

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func named(name string) string {
	return strings.Replace(valid, "demo", name, 1) + "  - {name: two, expect: {state: admitted}}\n"
}

func selected(t *testing.T, selectors ...string) ([]string, error) {
	builtIn, err := LoadFS(fstest.MapFS{"x/scenario.yaml": {Data: []byte(named("built-in"))}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	scenarios, err := Select(builtIn, selectors)
	var ids []string
	for _, scenario := range scenarios {
		for _, c := range scenario.Cases {
			ids = append(ids, scenario.Name+"/"+c.Name)
		}
	}
	return ids, err
}

func TestSelect(t *testing.T) {
	g := NewWithT(t)
	t.Chdir(testenv.WriteFiles(t, map[string]string{
		"my dir/é.yaml": named("mine"), "my dir/a.yaml": pod("a"), "my dir/template.yaml": "{{ if }}",
		"my dir/artifacts/results.json": "{\n  \"apiVersion\": \"gauntlet/v1\",\n  \"kind\": \"Results\"\n}",
		"built-in/s.yaml":               named("shadow"),
		"two.yaml":                      named("first") + "---\n" + named("second"),
		"clash.yaml":                    named("mine"),
		"typo/s.yaml":                   strings.Replace(valid, "kind: Scenario", "kind: Senario", 1),
		"linked/a.yaml":                 pod("a"),
		"flow/s.yaml":                   "{apiVersion: gauntlet/v1, kind: Scenario, name: flow, cases: [{name: one}]}",
		"none/a.yaml":                   pod("a"),
	}))
	g.Expect(errors.Join(os.Symlink("../flow", "linked/below"), os.Symlink(".", "linked/loop"))).To(Succeed())
	g.Expect(selected(t, "linked")).To(Equal([]string{"flow/one"}))
	g.Expect(selected(t)).To(Equal([]string{"built-in/one", "built-in/two"}))
	g.Expect(selected(t, "built-in/two", "built-in")).To(Equal([]string{"built-in/two", "built-in/one"}))
	g.Expect(selected(t, "./built-in", "built-in/s.yaml/one")).To(Equal([]string{"shadow/one", "shadow/two"}))
	g.Expect(selected(t, "my dir", "./my dir/é.yaml")).To(Equal([]string{"mine/one", "mine/two"}))
	g.Expect(selected(t, "two.yaml/two")).To(Equal([]string{"first/two", "second/two"}))

	for want, selectors := range map[string][]string{
		`unknown scenario "builtin"; did you mean "built-in"?`: {"builtin"},
		`unknown case "tow"; did you mean "two"?`:              {"built-in/tow"},
		`unknown case "on"; did you mean "one"?`:               {"clash.yaml/on"},
		"absent.yaml: no such file":                            {"absent.yaml"},
		`is also named "mine"`:                                 {"my dir", "clash.yaml"},
		`typo/s.yaml:2: unknown kind "Senario"`:                {"typo"},
		"none: this folder holds no scenario":                  {"none"},
	} {
		g.Expect(selected(t, selectors...)).Error().To(MatchError(ContainSubstring(want)))
	}
}
