package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
)

// matrixFlags belong to matrix and to qualify.
type matrixFlags struct {
	executionFlags
	run                                  string
	resume, failed, retryFailures, quiet bool
	retries                              int
}

// partFlags choose a part of a matrix.
type partFlags struct {
	shard         string
	shards, index int
	cells         []string
}

func (f *matrixFlags) register(command *cobra.Command) {
	f.executionFlags.register(command)
	flags := command.Flags()
	flags.StringVar(&f.run, "run", "", "`name` of this run, such as CI's number for it; shards of different runs are not merged")
	flags.BoolVar(&f.resume, "resume", false, "keep the cells in the artifacts folder that have passed or failed, and run the rest")
	flags.BoolVar(&f.failed, "failed", false, "as --resume, but run the failed cells again too")
	flags.IntVar(&f.retries, "retries", 1, "how often a cell that could not be tested is tried again")
	flags.BoolVar(&f.retryFailures, "retry-failures", false, "try a cell that fails again too")
	flags.BoolVar(&f.quiet, "quiet", false, "show no progress and no results, but for those of -o json")
}

func newMatrixCommand(global *globalFlags) *cobra.Command {
	options := &matrixFlags{}
	part := &partFlags{}
	planOnly := &emitFlags{}
	command := &cobra.Command{
		Use:   "matrix FILE",
		Short: "Run scenarios across versions, profiles and providers",
		Long: `Run every cell of a matrix file, or of the built-in nightly or release.
The artifacts folder gets results.json and junit.xml as cells end, and then report.html and summary.md.`,
		Example: `  gauntlet matrix nightly --dry-run
  gauntlet matrix my-matrix.yaml --shard 2/3 --artifacts shard-2
  gauntlet matrix my-matrix.yaml --resume`,
		Args: withUsage(cobra.ExactArgs(1)),
		PreRun: func(*cobra.Command, []string) {
			if len(part.cells) > 0 && holdsARun(options.artifacts) {
				options.artifacts = filepath.Join(options.artifacts, rerunDir)
			}
		},
		RunE: func(command *cobra.Command, arguments []string) error {
			if err := part.parse(command, planOnly.format != ""); err != nil {
				return err
			}
			loaded, err := matrix.Load(arguments[0])
			if err != nil {
				return err
			}
			if planOnly.dryRun || planOnly.format != "" {
				return planOnly.print(command, global.output, loaded, *part)
			}
			e, err := options.plan(command, global, loaded, *part)
			if err != nil {
				return err
			}
			return e.Status(e.Run(execute.WatchInterrupts(command.Context())))
		},
	}
	options.register(command)
	planOnly.register(command)
	flags := command.Flags()
	flags.StringVar(&part.shard, "shard", "", "run only part `I/N` of the matrix, counted from 1")
	flags.IntVar(&part.shards, "shards", 0, "`number` of shards, for --emit and --shard-index")
	flags.IntVar(&part.index, "shard-index", 0, "`index` of the shard, counted from 0 as an Indexed Job does")
	flags.StringArrayVar(&part.cells, "cell", nil, "run only the cell with this `id`; can be repeated")
	command.MarkFlagsMutuallyExclusive("shard", "shard-index", "cell", "emit")
	command.MarkFlagsMutuallyExclusive("shard", "shards")
	command.MarkFlagsMutuallyExclusive("cell", "resume")
	command.MarkFlagsMutuallyExclusive("cell", "failed")
	return command
}

// rerunDir is where single cells go, which would otherwise replace the results of the run that they are from.
const rerunDir = "rerun"

// holdsARun reports whether a folder has the results of a whole matrix, or of a shard.
func holdsARun(dir string) bool {
	previous, err := report.Read(dir)
	return err == nil && previous.Matrix != nil && (!previous.IsPartial() || previous.Matrix.Shard > 0)
}

// parse leaves the shard in index, counted from 1, or else 0.
func (p *partFlags) parse(command *cobra.Command, emits bool) error {
	switch {
	case p.shard != "":
		number, count, _ := strings.Cut(p.shard, "/")
		p.index, _ = strconv.Atoi(number)
		p.shards, _ = strconv.Atoi(count)
	case command.Flags().Changed("shard-index"):
		p.index++
	case emits && p.shards > 0, !emits && !command.Flags().Changed("shards"):
		return nil
	case emits:
		return errors.New("--emit needs the number of shards, such as --shards 4")
	default:
		return errors.New("--shards, above 0, goes with --emit or --shard-index; to run one shard, use --shard I/N")
	}
	if p.index < 1 || p.index > p.shards {
		return errors.New("there is no such shard; write --shard I/N with I from 1 to N, or --shards N with --shard-index from 0 to N-1")
	}
	return nil
}

// choose returns the cells of the part.
func (p partFlags) choose(loaded matrix.Loaded) ([]matrix.Cell, error) {
	for _, id := range p.cells {
		if !slices.ContainsFunc(loaded.Cells, func(cell matrix.Cell) bool { return cell.ID == id }) {
			return nil, fmt.Errorf("--cell: %s has no cell %q; --dry-run lists them", loaded.File, id)
		}
	}
	shards, err := loaded.Split(max(p.shards, 1))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(loaded.Cells), func(cell matrix.Cell) bool {
		_, inShard := shards[max(p.index, 1)-1].Providers[cell.ID]
		return !inShard || len(p.cells) > 0 && !slices.Contains(p.cells, cell.ID)
	}), nil
}

// plan returns the execution of a part of a matrix.
func (f *matrixFlags) plan(command *cobra.Command, global *globalFlags, loaded matrix.Loaded, part partFlags) (*execute.Execution, error) {
	if f.retries < 0 {
		return nil, errors.New("--retries must be 0 or more")
	}
	e, err := f.prepare(command, global)
	if err != nil {
		return nil, err
	}
	cells, err := part.choose(loaded)
	if err != nil {
		return nil, err
	}
	cases, err := matrix.ResolveCells(cells, e.Fetcher(command.Context()), f.acceptances())
	if err != nil {
		return nil, err
	}
	digest, digestErr := loaded.Digest(loaded.Cells)
	files, filesErr := loaded.FilesDigest()
	inputs, inputsErr := matrix.Checksums(cases)
	byID := map[string]matrix.Cell{}
	for _, cell := range cells {
		byID[cell.ID] = cell
	}
	// One day holds for the whole run.
	now := time.Now()
	e.Quiet, e.Matrix = f.quiet, execute.Matrix{
		Header: &resultfile.Matrix{
			Name: loaded.Name, Digest: digest, Files: files, Run: f.run, Gauntlet: buildVersion(),
			Cells: len(loaded.Cells), Shard: part.index, Shards: part.shards,
		},
		Retries: f.retries, RetryFailures: f.retryFailures, Inputs: inputs,
		Judge: func(outcome result.Result) result.Result {
			return loaded.Judge(byID[outcome.ID], e.OnTerms(outcome), now)
		},
	}
	flags := rerunFlags(command, "run", "resume", "failed", "quiet", "shard", "shards", "shard-index", "cell")
	if len(part.cells) > 0 {
		flags = append(flags, "--artifacts="+f.artifacts)
	} else {
		flags = append(flags, "--artifacts="+filepath.Join(f.artifacts, rerunDir))
	}
	if err := errors.Join(digestErr, filesErr, inputsErr, f.takeOver(e, cases), e.MakePlan(command.Context(), cases, func(c scenario.Case) []string {
		return slices.Concat([]string{"gauntlet", "matrix", loaded.File, "--cell=" + c.ID()}, flags)
	})); err != nil {
		return nil, err
	}
	// The dearest go first, so that none is left to run alone at the end.
	slices.SortStableFunc(e.Plan.Groups, func(a, b plan.Group) int { return b.MemoryMB - a.MemoryMB })
	return e, nil
}

// takeOver reads the results that are in the artifacts folder. With none there, --resume starts from the beginning.
func (f *matrixFlags) takeOver(e *execute.Execution, cases []scenario.Case) error {
	if !f.resume && !f.failed {
		return nil
	}
	previous, err := report.Read(filepath.Join(e.Settings.Artifacts, "results.json"))
	if errors.Is(err, fs.ErrNotExist) && !f.failed {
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
			difference = report.Foreign(*own, *wanted)
		}
	}
	if difference != "" {
		return fmt.Errorf("cannot go on from %s: %s; name another folder with --artifacts, or start anew", previous.File, difference)
	}
	e.Matrix.Resume(previous.Results, cases, func(r result.Result) bool {
		isOnOtherTerms := previous.Strict && !e.Terms.Strict && r.Verdict != result.Pass
		return r.Verdict == result.Pass || !isOnOtherTerms && r.Verdict == result.Fail && (!f.failed || r.IsExcused())
	})
	return nil
}
