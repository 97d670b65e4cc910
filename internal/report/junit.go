package report

import (
	"encoding/xml"
	"io"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	ClassName string        `xml:"classname,attr"`
	Seconds   float64       `xml:"time,attr"`
	Failure   *junitProblem `xml:"failure"`
	Error     *junitProblem `xml:"error"`
	Skipped   *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a suite for each scenario and a test for each case. A test is named by the result's id alone, so that
// its history in a CI system survives changes of label, version and order.
func JUnit(out io.Writer, results resultfile.Results) error {
	document := junitSuites{junitCounts: junitCounts{Name: "gauntlet"}}
	for _, r := range results.Results {
		index := slices.IndexFunc(document.Suites, func(suite junitSuite) bool { return suite.Name == r.Scenario })
		if index < 0 {
			index = len(document.Suites)
			document.Suites = append(document.Suites, junitSuite{junitCounts: junitCounts{Name: r.Scenario}})
		}
		suite := &document.Suites[index]
		// JUnit has no other way to show a failure that does not fail the run.
		if r.IsExcused() {
			r = r.Ended(result.Skip, "a known failure: "+r.Reason)
		}
		suite.Cases = append(suite.Cases, newJUnitCase(r))
		suite.add(r.Verdict)
		document.add(r.Verdict)
	}
	encoded, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = io.WriteString(out, xml.Header+string(encoded)+"\n")
	}
	return err
}

func newJUnitCase(r result.Result) junitCase {
	testCase := junitCase{Name: r.ID, ClassName: r.Scenario, Seconds: r.Seconds}
	problem := func() *junitProblem { return &junitProblem{Message: Printable(r.Reason), Text: Text{}.Result(r)} }
	switch r.Verdict {
	case result.Pass:
	case result.Fail:
		testCase.Failure = problem()
	case result.Skip:
		testCase.Skipped = problem()
	default:
		testCase.Error = problem()
	}
	return testCase
}

func (c *junitCounts) add(verdict result.Verdict) {
	c.Tests++
	switch verdict {
	case result.Pass:
	case result.Fail:
		c.Failures++
	case result.Skip:
		c.Skipped++
	default:
		c.Errors++
	}
}
