package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
)

// matrixFlags belong to matrix and to qualify.
type matrixFlags struct {
	executionFlags
	matrix.Options
	quiet bool
}

func (f *matrixFlags) register(command *cobra.Command) {
	f.executionFlags.register(command)
	flags := command.Flags()
	flags.StringVar(&f.Run, "run", "", "`name` of this run, such as CI's number for it; shards of different runs are not merged")
	flags.BoolVar(&f.Resume, "resume", false, "keep the cells in the artifacts folder that have passed or failed, and run the rest")
	flags.BoolVar(&f.Failed, "failed", false, "as --resume, but run the failed cells again too")
	flags.IntVar(&f.Retries, "retries", 1, "how often a cell that could not be tested is tried again")
	flags.BoolVar(&f.RetryFailures, "retry-failures", false, "try a cell that fails again too")
	flags.BoolVar(&f.quiet, "quiet", false, "show no progress and no results, but for those of -o json")
}

func newMatrixCommand(global *globalFlags) *cobra.Command {
	options := &matrixFlags{}
	var shard string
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
		RunE: func(command *cobra.Command, arguments []string) error {
			printsPlan := planOnly.dryRun || planOnly.format != ""
			run := func() error {
				if err := options.parseShard(command, shard, planOnly.format != ""); err != nil {
					return err
				}
				loaded, err := matrix.Load(arguments[0], defaultKubernetes(command))
				if err != nil {
					return err
				}
				if printsPlan {
					return planOnly.print(command, global, loaded, options.Part)
				}
				e, err := options.plan(command, global, loaded)
				if err != nil {
					return err
				}
				return e.Run(execute.WatchInterrupts(command.Context()))
			}
			if printsPlan {
				return run()
			}
			options.artifacts = options.Folder(options.artifacts)
			return execute.WithoutEarlierReports(options.artifacts, options.Resume || options.Failed, run)
		},
	}
	options.register(command)
	planOnly.register(command)
	flags := command.Flags()
	flags.StringVar(&shard, "shard", "", "run only part `I/N` of the matrix, counted from 1")
	flags.IntVar(&options.Shards, "shards", 0, "`number` of shards, for --emit and --shard-index")
	flags.IntVar(&options.Shard, "shard-index", 0, "`index` of the shard, counted from 0 as an Indexed Job does")
	flags.StringArrayVar(&options.Cells, "cell", nil, "run only the cell with this `id`; can be repeated")
	command.MarkFlagsMutuallyExclusive("shard", "shard-index", "cell", "emit")
	command.MarkFlagsMutuallyExclusive("shard", "shards")
	command.MarkFlagsMutuallyExclusive("cell", "resume")
	command.MarkFlagsMutuallyExclusive("cell", "failed")
	return command
}

// parseShard sets Shard and Shards from --shard, or makes --shard-index count from 1. Without either flag, Shard stays 0.
func (f *matrixFlags) parseShard(command *cobra.Command, shard string, emits bool) error {
	switch {
	case shard != "":
		number, count, _ := strings.Cut(shard, "/")
		f.Shard, _ = strconv.Atoi(number)
		f.Shards, _ = strconv.Atoi(count)
	case command.Flags().Changed("shard-index"):
		f.Shard++
	case emits && f.Shards > 0, !emits && !command.Flags().Changed("shards"):
		return nil
	case emits:
		return errors.New("--emit needs the number of shards, such as --shards 4")
	default:
		return errors.New("--shards, above 0, goes with --emit or --shard-index; to run one shard, use --shard I/N")
	}
	if f.Shard < 1 || f.Shard > f.Shards {
		return errors.New("there is no such shard; write --shard I/N with I from 1 to N, or --shards N with --shard-index from 0 to N-1")
	}
	return nil
}

// plan returns an execution that is ready to run the matrix.
func (f *matrixFlags) plan(command *cobra.Command, global *globalFlags, loaded matrix.Loaded) (*execute.Execution, error) {
	if f.Retries < 0 {
		return nil, errors.New("--retries must be 0 or more")
	}
	e, err := f.prepare(command, global)
	if err != nil {
		return nil, err
	}
	e.Quiet = f.quiet
	f.Version = buildVersion()
	f.Accept = acceptancesOf(f.accepted)
	f.RerunFlags = rerunFlags(command, "run", "resume", "failed", "quiet", "shard", "shards", "shard-index", "cell")
	return e, loaded.Plan(command.Context(), e, f.Options)
}

// emitFlags make matrix print its plan instead of running it.
type emitFlags struct {
	dryRun        bool
	format, image string
}

const (
	emitActions = "github-actions"
	emitJob     = "job"
)

func (f *emitFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "check the matrix and list its cells, with no cluster and no download")
	flags.StringVar(&f.format, "emit", "", "print the shards in a `format`: "+emitActions+", or "+emitJob+" for a Kubernetes Indexed Job")
	flags.StringVar(&f.image, "image", "", "`image` with gauntlet in it, for --emit job")
	completeWith(command, "emit", []string{emitActions, emitJob})
}

type cellListing struct {
	Cells []matrix.ListedCell `json:"cells"`
}

type actionsMatrix struct {
	Include []matrix.ActionsEntry `json:"include"`
}

func (f *emitFlags) print(command *cobra.Command, global *globalFlags, loaded matrix.Loaded, part matrix.Part) error {
	if f.format == "" {
		return listCells(command, global, loaded, part)
	}
	shards, err := loaded.Split(part.Shards)
	switch {
	case err != nil:
		return err
	case f.format == emitActions:
		// A step's output must be one line.
		return exit.Untested(json.NewEncoder(command.OutOrStdout()).Encode(actionsMatrix{Include: matrix.ActionsEntries(shards)}))
	case f.format != emitJob:
		return fmt.Errorf("--emit: unknown format %q; use %s or %s", f.format, emitActions, emitJob)
	case f.image == "":
		return errors.New("--emit job needs --image, with gauntlet on its PATH")
	}
	// Only the flags that mean the same in a pod are passed on. Folders among them are taken to be in the image.
	arguments := slices.DeleteFunc(rerunFlags(command), func(argument string) bool {
		name, _, _ := strings.Cut(argument[2:], "=")
		return !slices.Contains([]string{"run", "retries", "retry-failures", "timeout", "offline", "mirror", "binaries", "strict", "allow-skips", "accept-unchecked", "stable-for"}, name)
	})
	list, err := loaded.Job(matrix.Job{Image: f.image, Shards: len(shards), Arguments: arguments})
	if err != nil {
		return err
	}
	return exit.Untested(global.print(command, list, func(out io.Writer) error {
		text, err := yaml.Marshal(list)
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	}))
}

func listCells(command *cobra.Command, global *globalFlags, loaded matrix.Loaded, part matrix.Part) error {
	cells, err := loaded.List(part)
	if err != nil {
		return err
	}
	return exit.Untested(global.print(command, cellListing{Cells: cells}, func(out io.Writer) error {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for _, cell := range cells {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cell.ID, cell.Provider, cell.Kubernetes, strings.Join(cell.Profiles, "+"))
		}
		fmt.Fprintf(table, "%d cells\n", len(cells))
		return table.Flush()
	}))
}
