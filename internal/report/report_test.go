package report

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

const hostile = "</failure>]]>\x1b[2J\x00\u202e&"

func failed() result.Result {
	seen := violation.Violation{Source: violation.PSA, Rule: "privileged", Workload: "app/Pod/p", Containers: []string{"a"}, Message: "refused"}
	r := result.Result{
		ID: "s/c", Scenario: "s", Case: "c", Provider: "local", Kubernetes: "1.30.3", Profiles: []string{"rke2-cis"},
		Modelled: []string{"rke2"}, Artifacts: "cases/s/c", Rerun: []string{"gauntlet", "run", "my dir/s.yaml/c"},
	}.Ended(result.Fail, "1 missing violation; 1 unexpected violation")
	r.Workloads = []result.Workload{{Workload: "app/Pod/p", State: result.Blocked}}
	r.Violations = []violation.Violation{seen}
	r.Unexpected = []violation.Violation{seen}
	r.Missing = []violation.Violation{{Source: violation.PSA, Rule: "hostPorts", Message: "port 80"}}
	return r
}

func TestAFailureShowsTheDifferenceTheMessageAndTheRerun(t *testing.T) {
	NewWithT(t).Expect(Text{Artifacts: "out"}.Result(failed())).To(Equal(`FAIL  s/c (local 1.30.3 rke2-cis; modelled: rke2)
      reason:     1 missing violation; 1 unexpected violation
      missing:    psa/hostPorts with the message "port 80"
      unexpected: psa/privileged on app/Pod/p [a]
      platform:   RKE2 1.30 with its CIS profile, modelled
      blocked:    app/Pod/p by psa/privileged
      message:    refused
      evidence:   out/cases/s/c
      rerun:      gauntlet run 'my dir/s.yaml/c'
`))
}

func TestTextCannotControlTheTerminal(t *testing.T) {
	text := Text{}.Result(failed().Ended(result.Fail, hostile+"\nPASS  forged"))
	NewWithT(t).Expect(text).To(And(ContainSubstring(`\x1b[2J\x00\u202e`), Not(ContainSubstring("\nPASS"))))
}

func TestAShellReadsACommandBackAsItsArguments(t *testing.T) {
	arguments := []string{"it's", "a b", "$(id)", "*", "", "~", "é;"}
	printed, err := exec.Command("sh", "-c", Command(append([]string{"printf", `%s\n`}, arguments...))).Output()
	NewWithT(t).Expect(string(printed), err).To(Equal(strings.Join(arguments, "\n") + "\n"))
}

func TestJUnit(t *testing.T) {
	g := NewWithT(t)
	var results []result.Result
	for _, verdict := range []result.Verdict{result.Pass, result.Fail, result.Error, result.Skip} {
		results = append(results, failed().Ended(verdict, hostile))
	}
	var out strings.Builder
	g.Expect(JUnit(&out, resultfile.New(results))).To(Succeed())
	var document junitSuites
	g.Expect(xml.Unmarshal([]byte(out.String()), &document)).To(Succeed())
	g.Expect(document.junitCounts).To(Equal(junitCounts{Name: "gauntlet", Tests: 4, Failures: 1, Errors: 1, Skipped: 1}))
	cases := document.Suites[0].Cases
	g.Expect(cases[0]).To(Equal(junitCase{Name: "s/c", ClassName: "s"}))
	g.Expect([]*junitProblem{cases[1].Failure, cases[2].Error, cases[3].Skipped}).To(HaveEach(HaveField("Message", Printable(hostile))))
}

func TestTheFilesAreWholeBeforeTheRunEnds(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	onDisk := func() ([]result.Result, error) {
		var results resultfile.Results
		data, err := os.ReadFile(filepath.Join(dir, "results.json"))
		if err == nil {
			err = json.Unmarshal(data, &results)
		}
		return results.Results, err
	}
	recorder, err := NewRecorder(dir, []result.Result{result.Result{ID: "s/b"}.Ended(result.Error, ""), result.Result{ID: "s/c"}.Ended(result.Error, "")}, resultfile.New)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(onDisk()).To(HaveEach(HaveField("Verdict", result.Error)))
	recorder.Record(failed())
	g.Eventually(onDisk, "30s").Should(HaveExactElements(HaveField("Verdict", result.Error), HaveField("Verdict", result.Fail)))
	g.Expect(recorder.Close()).To(HaveField("Results", HaveLen(2)))
	g.Expect(filepath.Join(dir, "junit.xml")).To(BeARegularFile())
}
