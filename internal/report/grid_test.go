package report

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

func agentCell(version, kubernetes, profile, provider string) result.Result {
	r := result.Result{
		ID: "s/c@" + kubernetes + "," + profile + ",agent=" + version, Scenario: "s", Case: "c",
		Provider: provider, Kubernetes: kubernetes, Profiles: []string{profile},
		Components: []result.Component{{Name: "agent", Version: version}},
	}.Ended(result.Pass, "")
	r.State = result.Blocked
	return r
}

func TestTheGridIsInVersionOrderAndATableHasOnlyItsOwnColumns(t *testing.T) {
	grid := Grid([]result.Result{
		agentCell("0.10.2", "1.30.3", "restricted", "local"),
		agentCell("0.9.0", "1.30.3", "baseline", "local"),
		agentCell("0.9.0", "1.9.1", "restricted", "local"),
		agentCell("0.10.2", "v1.30.4+rke2r1", "restricted", "kind"),
		{Scenario: "plain", Case: "c", Kubernetes: "1.34.0", Profiles: []string{"cis", "selinux"}},
	})
	NewWithT(t).Expect(grid).To(Equal([]Table{
		{Scenario: "plain", Columns: []Column{{"1.34", "cis+selinux", ""}}, Rows: []Row{{Case: "c", Squares: [][]int{{4}}}}},
		{Scenario: "s", Columns: []Column{{"1.9", "restricted", ""}, {"1.30", "baseline", ""}, {"1.30", "restricted", ""}}, Rows: []Row{
			{Case: "c", Components: []result.Component{{Name: "agent", Version: "0.9.0"}}, Squares: [][]int{{2}, {1}, nil}},
			{Case: "c", Components: []result.Component{{Name: "agent", Version: "0.10.2"}}, Squares: [][]int{nil, nil, {3, 0}}},
		}},
	}))
}

func TestOnlyAnExcusedFailureIsKnown(t *testing.T) {
	for standing, want := range map[result.Standing]Status{result.Excused: statusKnown, result.Expired: statusFailed, result.Gone: statusFailed} {
		r := result.Result{KnownFailure: &result.KnownFailure{Standing: standing}}.Ended(result.Fail, "")
		NewWithT(t).Expect(StatusOf(r)).To(Equal(want), string(standing))
	}
}

func TestAVerdictThatIsNotKnownIsNoPass(t *testing.T) {
	NewWithT(t).Expect(StatusOf(result.Result{Flaky: true}.Ended("fine", ""))).To(Equal(statusUntested))
}
