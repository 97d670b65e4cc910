package prove

import (
	"errors"
	"path/filepath"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run"
)

// Unstarted fills in the blank result of a case whose cluster could not be had.
func Unstarted(blank result.Result, group plan.Group, c scenario.Case, err error) result.Result {
	if run.IsSkip(err) {
		return blank.Ended(result.Skip, err.Error())
	}
	if failed, ok := errors.AsType[ControlError](err); ok {
		blank.Controls = failed.Controls
		blank.CIS = failed.CIS
	}
	blank.Attempts = 1
	blank.Artifacts = filepath.ToSlash(artifacts.ClusterDir("", group))
	if refusal := refusalIn(err); len(refusal) > 0 {
		blank.Outcome = judgeRefusedStart(c, refusal)
		blank.Steps = []result.Step{{Action: "start", Outcome: blank.Outcome}}
		return blank
	}
	// It may quote a component's log.
	return blank.Ended(result.Error, new(secret.Set).Hide(err.Error()))
}

// judgeRefusedStart passes only a case that expects just this, and has nothing left to do after it.
func judgeRefusedStart(c scenario.Case, refusal []violation.Violation) result.Outcome {
	expect := verdict.Expectation{State: result.Ready}
	if len(c.Steps) == 1 && c.Steps[0].Expect != nil {
		expect = *c.Steps[0].Expect
	}
	return verdict.Judge(expect, result.Observation{State: result.Blocked, Violations: refusal})
}
