package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// rerunDir is where single cells go, so that they do not replace the results of the run that they are from.
const rerunDir = "rerun"

// Part selects some of a matrix's cells. The zero value selects all.
type Part struct {
	// Shard counts from 1 to Shards.
	Shard, Shards int
	// Cells are IDs.
	Cells []string
}

// Folder returns the folder for the part's results. Single cells go below dir if that holds a whole matrix or a shard.
func (p Part) Folder(dir string) string {
	if len(p.Cells) == 0 {
		return dir
	}
	if previous, err := report.Read(dir); err == nil && previous.Matrix != nil && (!previous.IsPartial() || previous.Matrix.Shard > 0) {
		return filepath.Join(dir, rerunDir)
	}
	return dir
}

// choose returns, by ID, the provider that each cell of the part is planned for.
func (m Loaded) choose(part Part) (map[string]string, error) {
	for _, id := range part.Cells {
		if !slices.ContainsFunc(m.Cells, func(cell Cell) bool { return cell.ID == id }) {
			return nil, fmt.Errorf("--cell: %s has no cell %q; --dry-run lists them", m.File, id)
		}
	}
	shards, err := m.Split(max(part.Shards, 1))
	if err != nil {
		return nil, err
	}
	chosen := shards[max(part.Shard, 1)-1].Providers
	maps.DeleteFunc(chosen, func(id, _ string) bool { return len(part.Cells) > 0 && !slices.Contains(part.Cells, id) })
	return chosen, nil
}

// Options say how a matrix is run.
type Options struct {
	Part
	// Run names this run, and Version is gauntlet's own. Only shards that agree on both are merged.
	Run, Version string
	// Resume keeps the passed and failed cells in the artifacts folder. Failed keeps only the passed ones.
	Resume, Failed bool
	Retries        int
	RetryFailures  bool
	Accept         []verdict.Acceptance
	// RerunFlags are the flags that every cell's rerun command has.
	RerunFlags []string
}

// Plan sets an execution up to run the matrix.
func (m Loaded) Plan(ctx context.Context, e *execute.Execution, options Options) error {
	chosen, err := m.choose(options.Part)
	if err != nil {
		return err
	}
	var cells []Cell
	byID := map[string]Cell{}
	for _, cell := range m.Cells {
		if _, isChosen := chosen[cell.ID]; isChosen {
			cells = append(cells, cell)
			byID[cell.ID] = cell
		}
	}
	cases, err := resolveCells(cells, e.Fetcher(ctx), options.Accept)
	if err != nil {
		return err
	}
	digest, digestErr := m.Digest(m.Cells)
	files, filesErr := m.filesDigest()
	inputs, inputsErr := inputChecksums(cases)
	accepted := map[string][]verdict.Acceptance{}
	for _, c := range cases {
		accepted[c.ID()] = c.AcceptUnchecked
	}
	// A known failure must not expire in the middle of a run.
	now := time.Now()
	e.Matrix = execute.Matrix{
		Header: &resultfile.Matrix{
			Name: m.Name, Digest: digest, Files: files, Run: options.Run, Gauntlet: options.Version,
			Cells: len(m.Cells), Shard: options.Shard, Shards: options.Shards,
		},
		Retries: options.Retries, RetryFailures: options.RetryFailures, Inputs: inputs,
		ApplyWaivers: func(outcome result.Result) result.Result {
			outcome = verdict.Reaccept(withoutKnownFailure(outcome), accepted[outcome.ID])
			if e.Terms.Strict {
				outcome = verdict.ApplyStrict(outcome)
			}
			return m.Judge(byID[outcome.ID], outcome, now)
		},
	}
	dir := e.Settings.Artifacts
	if len(options.Cells) == 0 {
		dir = filepath.Join(dir, rerunDir)
	}
	rerun := func(c scenario.Case) []string {
		return slices.Concat([]string{"gauntlet", "matrix", m.File, "--cell=" + c.ID()}, options.RerunFlags, []string{"--artifacts=" + dir})
	}
	if err := errors.Join(digestErr, filesErr, inputsErr, options.resume(e, cases), e.MakePlan(ctx, cases, rerun)); err != nil {
		return err
	}
	// The largest clusters go first, so that none is left to run alone at the end.
	slices.SortStableFunc(e.Plan.Groups, func(a, b plan.Group) int { return b.MemoryMB - a.MemoryMB })
	return nil
}

// resume takes over the results in the artifacts folder. With none there, --resume starts from the beginning.
func (o Options) resume(e *execute.Execution, cases []scenario.Case) error {
	if !o.Resume && !o.Failed {
		return nil
	}
	previous, err := report.Read(filepath.Join(e.Settings.Artifacts, resultfile.Name))
	if errors.Is(err, fs.ErrNotExist) && !o.Failed {
		return nil
	}
	if err != nil {
		return err
	}
	wanted := e.Matrix.Header
	difference := "it is from no matrix"
	if own := previous.Matrix; own != nil {
		wanted.Run = cmp.Or(wanted.Run, own.Run)
		if own.Shard != wanted.Shard && own.Shards == wanted.Shards {
			difference = fmt.Sprintf("it is shard %d", own.Shard)
		} else {
			difference = report.RunMismatch(*own, *wanted)
		}
	}
	if difference != "" {
		return fmt.Errorf("cannot go on from %s: %s; name another folder with --artifacts, or start anew", previous.File, difference)
	}
	e.Resume(previous.Results, cases, func(r result.Result) bool {
		wasStricter := previous.Strict && !e.Terms.Strict && r.Verdict != result.Pass
		return r.Verdict == result.Pass || !wasStricter && r.Verdict == result.Fail && (!o.Failed || r.IsExcused())
	})
	return nil
}
