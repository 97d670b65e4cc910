package matrix_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
)

const header = "apiVersion: gauntlet/v1\nkind: Matrix\nname: m\n"

func expand(t *testing.T, keys string) (matrix.Matrix, []matrix.Cell, error) {
	builtIn, err := scenarios.BuiltIn()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	m, err := matrix.Read("m.yaml", []byte(header+keys), []string{"auto", "local", "kind"})
	if err != nil {
		return m, nil, err
	}
	cells, err := m.Expand(builtIn)
	for _, cell := range cells {
		_, resolveErr := cell.Resolve(nil)
		err = errors.Join(err, resolveErr)
	}
	return m, cells, err
}

func TestCellsAreTheProductOfTheAxesThatApply(t *testing.T) {
	_, cells, err := expand(t, `
components: {fleet-agent: [0.9.5, v0.10.2]}
providers: local
profiles: [[restricted, cis], baseline]
kubernetes: [1.30, v1.34.3]
scenarios: [fleet-agent-seccomp/admission, probe-host/as-reported]
include:
  - {scenarios: probe-host/as-reported, kubernetes: 1.30, profiles: baseline, providers: [local, auto]}
exclude:
  - {profile: cis, kubernetes: "<1.34"}
  - {scenario: fleet-agent-seccomp, profile: baseline}
  - {components: {fleet-agent: "<0.10"}, provider: local}
`)
	var ids []string
	for _, cell := range cells {
		ids = append(ids, cell.ID)
	}
	NewWithT(t).Expect(ids, err).To(Equal([]string{
		"fleet-agent-seccomp/admission@1.34.3,cis+restricted,local,fleet-agent=0.10.2",
		"probe-host/as-reported@1.30,baseline,local",
		"probe-host/as-reported@1.34.3,cis+restricted,local",
		"probe-host/as-reported@1.34.3,baseline,local",
		"probe-host/as-reported@1.30,baseline",
	}))
}

func TestAWrongMatrixIsRefusedAtItsLine(t *testing.T) {
	const one, known = "scenarios: probe-host\n", "knownFailures: [{link: 'https://example.com/1', expires: 2030-01-01, cells: "
	many := "[" + strings.Repeat("1.30, ", 200) + "]"
	for keys, want := range map[string]string{
		"kubernetes: 1.30":                                   "this needs scenarios",
		"scenarios: probe-hots":                              `m.yaml:4: unknown scenario "probe-hots"`,
		one + "profile: baseline":                            `m.yaml:5: unknown key "profile"`,
		one + "kubernetes:":                                  "m.yaml:5: kubernetes is empty",
		one + "profiles: [restricted, '']":                   "m.yaml:5:",
		one + "providers: knd":                               `m.yaml:5: unknown provider "knd"`,
		one + "components: {fleet: 0.10.2}":                  `m.yaml:5: none of these scenarios deploys "fleet"`,
		one + "kubernetes: 1.21":                             "the cell probe-host/as-reported@1.21 cannot be run; correct it or exclude it",
		one + "exclude: [{scenario: probe-hots}]":            "m.yaml:5: this excludes no cell",
		one + "exclude: [{}]":                                "m.yaml:5: this needs at least one",
		one + "exclude: [{kubernetes: newer}]":               `m.yaml:5: "newer" is not a range`,
		one + "exclude: [{profile: baseline}]":               "every cell is excluded",
		one + "values: a.yaml":                               "are for charts, and this has none",
		one + "policies: [{a: b}]":                           "m.yaml:5: an entry of policies is a path",
		one + "policies: ['https://a:b@example.com/p']":      "m.yaml:5: policies must be on this machine",
		one + "kubernetes: 1.30\nprofiles: [openshift-4.21]": "m.yaml:5: no cell would have these versions",
		"charts: [absent]":                                   "m.yaml:4: there is no chart absent",
		"charts: [{manifest: a.yaml}]":                       "m.yaml:4: an entry of charts is a path, or",
		"charts: [a]\nstate: blocked":                        "m.yaml:5: state is admitted or ready",
		"charts: [a, b]":                                     "two different cells have the id chart/install",
		"charts: [a]\nvalues: [a/b.yaml, a_b.yaml]":          "two different cells have the id chart/install@values=a_b.yaml",
		one + known + "{kubernetes: 1.20}}]":                 "m.yaml:5: this known failure is about no cell",
		one + "knownFailures: [{cells: {kubernetes: 1}}]":    "needs cells, link and expires",
		one + "kubernetes: " + many + "\nproviders: " + strings.ReplaceAll(many, "1.30", "kind"): "more than 20000 cells",
	} {
		_, _, err := expand(t, keys)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), keys)
	}
}

func TestChartsValuesAndPoliciesAreAxesAndOpenShiftKeepsItsOwnVersion(t *testing.T) {
	g := NewWithT(t)
	m, err := matrix.Read("m.yaml", []byte(header+`
charts: [{chart: web, repo: "https://charts.invalid"}]
values: [[], [ci/a.yaml, ../b.yaml]]
policies: [[], acme]
kubernetes: ["1.30", "1.34"]
profiles: [restricted, openshift-4.18]
exclude: [{kubernetes: "1.30"}, {values: ./ci/a.yaml, policies: acme}]
knownFailures: [{cells: {chart: web, profile: openshift-4.18}, link: "https://example.com/1", expires: 2030-01-01}]
`), nil)
	g.Expect(err).NotTo(HaveOccurred())
	cells, err := m.Expand(nil)
	var ids []string
	for _, cell := range cells {
		ids = append(ids, strings.TrimPrefix(cell.ID, "web/install@"))
	}
	g.Expect(ids, err).To(ConsistOf(
		"1.34,restricted", "1.34,restricted,policies=acme", "1.34,restricted,values=ci_a.yaml+b.yaml",
		"openshift-4.18", "openshift-4.18,policies=acme", "openshift-4.18,values=ci_a.yaml+b.yaml",
	))
}

func TestTheSchemaAgreesWithTheReader(t *testing.T) {
	g := NewWithT(t)
	text, err := matrix.Schema()
	g.Expect(err).NotTo(HaveOccurred())
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	g.Expect(err).NotTo(HaveOccurred())
	compiler := jsonschema.NewCompiler()
	g.Expect(compiler.AddResource("matrix.json", document)).To(Succeed())
	schema, err := compiler.Compile("matrix.json")
	g.Expect(err).NotTo(HaveOccurred())
	validate := func(text []byte, err error) error {
		encoded, yamlErr := yaml.YAMLToJSON(text)
		instance, jsonErr := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		g.Expect(errors.Join(err, yamlErr, jsonErr)).To(Succeed())
		return schema.Validate(instance)
	}
	g.Expect(validate(scenarios.Matrix("nightly"))).To(Succeed())
	g.Expect(validate(scenarios.Matrix("release"))).To(Succeed())
	for keys, isRight := range map[string]bool{
		withKnownFailure: true,
		"charts: [a, {chart: b, name: c}]\nnamespace: app\nstate: ready\nvalues: [[], a, [a, b]]\npolicies: p\nprofiles: [openshift-4.18, [cis, restricted]]": true,
		"kubernetes: 1.30":                        false,
		"charts: [a]\nprofile: restricted":        false,
		"charts: [a]\ninclude: [{name: a}]":       false,
		"charts: [a]\nproviders: [knd]":           false,
		"charts: [a]\nknownFailures: [{link: a}]": false,
	} {
		_, readErr := matrix.Read("m.yaml", []byte(header+keys), []string{"auto"})
		g.Expect([]bool{validate([]byte(header+keys), nil) == nil, readErr == nil}).To(HaveEach(isRight), keys)
	}
}

func day(text string) time.Time {
	parsed, _ := time.Parse(time.DateTime, text)
	return parsed
}

func ended(cell matrix.Cell, verdict result.Verdict, reason string) result.Result {
	return result.Result{ID: cell.ID, Input: "sum", Artifacts: "cases"}.Ended(verdict, reason)
}

const withKnownFailure = `
scenarios: probe-host/as-reported
kubernetes: [1.30, 1.34]
acceptModelled: [scc]
knownFailures:
  - {cells: {kubernetes: ">=1.34"}, link: "https://example.com/1", expires: 2030-01-01, message: stuck}
`

func TestAKnownFailureExcusesOnlyWhatItDescribesAndOnlyUntilItExpires(t *testing.T) {
	g := NewWithT(t)
	m, cells, err := expand(t, withKnownFailure)
	g.Expect(err).NotTo(HaveOccurred())
	lastDay := day("2030-01-01 23:59:59")
	after := day("2030-01-02 00:00:00")
	for _, test := range []struct {
		cell     int
		verdict  result.Verdict
		reason   string
		now      time.Time
		standing result.Standing
		overall  result.Verdict
	}{
		{1, result.Fail, "stuck: x", lastDay, result.Excused, result.Pass},
		{1, result.Fail, "another cause", lastDay, "", result.Fail},
		{0, result.Fail, "stuck: x", lastDay, "", result.Fail},
		{1, result.Error, "stuck: x", lastDay, "", result.Error},
		{1, result.Pass, "", lastDay, result.Gone, result.Fail},
		{1, result.Fail, "stuck: x", after, result.Expired, result.Fail},
		{1, result.Skip, "", after, result.Expired, result.Fail},
	} {
		judged := m.Judge(cells[test.cell], ended(cells[test.cell], test.verdict, test.reason), test.now)
		g.Expect(cmp.Or(judged.KnownFailure, &result.KnownFailure{}).Standing).To(Equal(test.standing), "%+v", test)
		g.Expect(resultfile.New([]result.Result{judged, ended(cells[0], result.Pass, "")}).Overall()).To(Equal(test.overall), "%+v", test)
		g.Expect(m.Judge(cells[test.cell], judged, test.now)).To(Equal(judged))
		g.Expect(matrix.Matrix{}.Judge(cells[test.cell], judged, test.now)).To(Equal(ended(cells[test.cell], test.verdict, test.reason)), "once the entry is removed")
	}
}

func TestAKnownFailuresMessageMustAccountForEveryViolation(t *testing.T) {
	g := NewWithT(t)
	m, cells, err := expand(t, strings.Replace(withKnownFailure, "message: stuck", "message: hostNamespaces", 1))
	g.Expect(err).NotTo(HaveOccurred())
	outcome := ended(cells[1], result.Fail, "")
	for _, rule := range []string{"hostNamespaces", "privileged"} {
		outcome.Unexpected = append(outcome.Unexpected, violation.Violation{Source: violation.PSA, Rule: rule, Message: "hostNamespaces, privileged"})
		g.Expect(m.Judge(cells[1], outcome, day("2029-01-01 00:00:00")).IsExcused()).To(Equal(rule == "hostNamespaces"))
	}
}

func TestAQualificationRestsOnEveryCell(t *testing.T) {
	g := NewWithT(t)
	m, cells, err := expand(t, withKnownFailure)
	g.Expect(err).NotTo(HaveOccurred())
	qualify := func(change func(*matrix.Claim, *result.Result)) (qualification.Record, error) {
		claim := matrix.Claim{
			Cells: cells, Inputs: map[string]string{cells[0].ID: "sum", cells[1].ID: "sum"}, Now: day("2029-01-01 00:00:00"),
			Results:   resultfile.New([]result.Result{ended(cells[0], result.Pass, ""), ended(cells[1], result.Fail, "stuck")}),
			Artifacts: fstest.MapFS{"results.json": {}, "cases/events.log": {Data: []byte("x")}},
		}
		claim.Results.Matrix = &resultfile.Matrix{Name: "m"}
		claim.ApplyWaivers = func(r result.Result) result.Result {
			return m.Judge(cells[slices.IndexFunc(cells, func(cell matrix.Cell) bool { return cell.ID == r.ID })], r, claim.Now)
		}
		change(&claim, &claim.Results.Results[0])
		return m.Qualify(claim)
	}
	g.Expect(qualify(func(_ *matrix.Claim, r *result.Result) { r.Modelled = []string{"scc"} })).To(And(
		HaveField("Qualified", true), HaveField("Waivers", HaveExactElements(HaveField("Modelled", "scc"), HaveField("KnownFailure.Expires", "2030-01-01"))),
		HaveField("Cells", HaveEach(HaveField("Evidence", []qualification.File{{Path: "cases/events.log", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("x")))}}))),
	))
	for want, change := range map[string]func(*matrix.Claim, *result.Result){
		"skip: ":                  func(_ *matrix.Claim, r *result.Result) { r.Verdict = result.Skip },
		"a model of rke2":         func(_ *matrix.Claim, r *result.Result) { r.Modelled = []string{"scc", "rke2"} },
		"has changed since":       func(_ *matrix.Claim, r *result.Result) { r.Input = "other" },
		"evidence cannot be read": func(_ *matrix.Claim, r *result.Result) { r.Artifacts = "absent" },
		"only after it had failed": func(_ *matrix.Claim, r *result.Result) {
			r.Flaky = true
			r.Earlier = []result.Attempt{{Verdict: result.Fail}}
		},
		"it has no result": func(c *matrix.Claim, _ *result.Result) { c.Results.Results = c.Results.Results[:1] },
		"expired on":       func(c *matrix.Claim, _ *result.Result) { c.Now = day("2031-01-01 00:00:00") },
	} {
		g.Expect(qualify(change)).To(And(HaveField("Qualified", false), HaveField("Objections", ContainElement(ContainSubstring(want)))), want)
	}
	_, err = qualify(func(c *matrix.Claim, _ *result.Result) { c.Results.Matrix.Name = "other" })
	g.Expect(err).To(MatchError(ContainSubstring("not from m.yaml")))
}
