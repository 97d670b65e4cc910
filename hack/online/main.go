// Command online proves, with the real programs, what the other tests cannot reach without a network.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// outcome is how a part ended.
type outcome string

const (
	passed   outcome = "passed"
	failed   outcome = "FAILED"
	untested outcome = "UNTESTED"
)

type row struct {
	part    string
	outcome outcome
	detail  string
}

func main() {
	program := flag.String("gauntlet", "bin/gauntlet", "`path` of the command")
	folder := flag.String("artifacts", "artifacts/online", "`folder` for each part's results")
	only := flag.String("only", "", "run only the parts whose name has this `text`")
	flag.Parse()
	chosen := slices.DeleteFunc(parts(), func(one part) bool { return !strings.Contains(one.name, *only) })
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runAll(ctx, *program, *folder, chosen, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// runAll prints a table of the parts, and returns an error unless all have passed.
func runAll(ctx context.Context, program, folder string, chosen []part, out io.Writer) error {
	// With an empty cache, everything must be downloaded.
	cache, err := os.MkdirTemp("", "gauntlet-online-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	run := runner{program: program, cache: cache, folder: folder}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PART\tOUTCOME\tDETAIL")
	count := 0
	for _, one := range chosen {
		ended := run.part(ctx, one)
		// A fault of the network or a registry may pass. Only a matrix tries again by itself.
		if ended.outcome == untested && one.arguments[0] != "qualify" && ctx.Err() == nil {
			ended = run.part(ctx, one)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", ended.part, ended.outcome, report.OneLine(ended.detail))
		if ended.outcome == passed {
			count++
		}
	}
	if err := table.Flush(); err != nil || count > 0 && count == len(chosen) {
		return err
	}
	return fmt.Errorf("%d of %d parts passed", count, len(chosen))
}

type runner struct {
	program, cache, folder string
}

func (r runner) part(ctx context.Context, one part) row {
	var output, complaint bytes.Buffer
	command := exec.CommandContext(ctx, r.program, slices.Concat(one.arguments,
		[]string{"--output=json", "--cache=" + r.cache, "--artifacts=" + filepath.Join(r.folder, one.name)})...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.Env = withoutLocalSources(command.Environ())
	command.Stdout = &output
	command.Stderr = io.MultiWriter(os.Stderr, &complaint)
	err := command.Run()

	var results resultfile.Results
	if json.Unmarshal(output.Bytes(), &results) != nil || len(results.Results) == 0 {
		lines := strings.Split(strings.TrimSpace(complaint.String()), "\n")
		return row{one.name, untested, cmp.Or(lines[len(lines)-1], fmt.Sprint(err))}
	}
	return judge(one, results.Results, err)
}

// withoutLocalSources removes the settings with which a part could pass on files or a server that are here already.
func withoutLocalSources(environment []string) []string {
	return slices.DeleteFunc(environment, func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"GAUNTLET_MIRROR", "GAUNTLET_BINARIES", "GAUNTLET_IMAGES", "GAUNTLET_RKE2_FILES"}, name) ||
			strings.HasPrefix(name, "GAUNTLET_RANCHER_")
	})
}

// judge passes a part only if every case passed on the real programs, and the command agreed.
func judge(one part, results []result.Result, ended error) row {
	if index := slices.IndexFunc(results, func(r result.Result) bool { return r.Verdict == result.Fail }); index >= 0 {
		return row{one.name, failed, results[index].ID + ": " + results[index].Reason}
	}
	for _, r := range results {
		imitated := slices.DeleteFunc(slices.Clone(r.Modelled), func(entry string) bool { return entry != profile.ModelledRKE2 && !strings.HasPrefix(entry, "stand-in") })
		switch {
		case r.Verdict != result.Pass:
			return row{one.name, untested, r.ID + ": " + r.Reason}
		case len(imitated) > 0:
			return row{one.name, untested, r.ID + " ran on " + strings.Join(imitated, ", ")}
		}
	}
	if ended != nil {
		return row{one.name, failed, "every case passed, and the command ended with " + ended.Error()}
	}
	return row{one.name, passed, english.Plural(len(results), "case", "")}
}
