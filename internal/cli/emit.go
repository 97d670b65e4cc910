package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
)

// emitFlags ask for a matrix's plan in the place of its run.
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

type plannedCell struct {
	ID         string             `json:"id"`
	Scenario   string             `json:"scenario"`
	Case       string             `json:"case"`
	Kubernetes string             `json:"kubernetes"`
	Profiles   []string           `json:"profiles"`
	Provider   string             `json:"provider"`
	Components []result.Component `json:"components,omitempty"`
}

type cellListing struct {
	Cells []plannedCell `json:"cells"`
}

type actionsEntry struct {
	Shard  string `json:"shard"`
	Number int    `json:"number"`
	Cells  int    `json:"cells"`
	// Providers lets a workflow install only what the shard needs.
	Providers []string `json:"providers"`
}

type actionsMatrix struct {
	Include []actionsEntry `json:"include"`
}

func (f *emitFlags) print(command *cobra.Command, format display.Format, loaded matrix.Loaded, part partFlags) error {
	shards, err := loaded.Split(max(part.shards, 1))
	switch out := command.OutOrStdout(); {
	case err != nil:
		return err
	case f.format == "":
		return listCells(out, format, loaded, part, shards[max(part.index, 1)-1])
	case f.format == emitActions:
		var emitted actionsMatrix
		for i, shard := range shards {
			emitted.Include = append(emitted.Include, actionsEntry{
				Shard: fmt.Sprintf("%d/%d", i+1, len(shards)), Number: i + 1, Cells: len(shard.Providers),
				Providers: slices.Compact(slices.Sorted(maps.Values(shard.Providers))),
			})
		}
		// A step's output is one line.
		return exit.Untested(json.NewEncoder(out).Encode(emitted))
	case f.format != emitJob:
		return fmt.Errorf("--emit: unknown format %q; use %s or %s", f.format, emitActions, emitJob)
	case f.image == "":
		return errors.New("--emit job needs --image, with gauntlet on its PATH")
	default:
		// These are the flags that mean the same in a pod. The folders among them are the image's.
		arguments := slices.DeleteFunc(rerunFlags(command), func(argument string) bool {
			name, _, _ := strings.Cut(argument[2:], "=")
			return !slices.Contains([]string{"run", "retries", "retry-failures", "timeout", "offline", "mirror", "binaries", "strict", "allow-skips", "accept-unchecked", "stable-for"}, name)
		})
		objects, err := loaded.Job(matrix.Job{Image: f.image, Shards: len(shards), Arguments: arguments}, loaded.Cells)
		if err != nil {
			return err
		}
		return exit.Untested(printObjects(out, format, objects))
	}
}

func listCells(out io.Writer, format display.Format, loaded matrix.Loaded, part partFlags, shard planner.Shard) error {
	if _, err := part.choose(loaded); err != nil {
		return err
	}
	var listing cellListing
	for _, c := range loaded.Cases {
		if provider, inShard := shard.Providers[c.ID()]; inShard && (len(part.cells) == 0 || slices.Contains(part.cells, c.ID())) {
			listing.Cells = append(listing.Cells, plannedCell{
				ID: c.ID(), Scenario: c.Scenario, Case: c.Name, Kubernetes: c.Kubernetes.String(), Profiles: c.Profile.Labels(), Provider: provider, Components: c.Components,
			})
		}
	}
	if format == display.JSON {
		return exit.Untested(report.JSON(out, listing))
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, cell := range listing.Cells {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cell.ID, cell.Provider, cell.Kubernetes, strings.Join(cell.Profiles, "+"))
	}
	fmt.Fprintf(table, "%d cells\n", len(listing.Cells))
	return exit.Untested(table.Flush())
}

func printObjects(out io.Writer, format display.Format, objects []manifest.Object) error {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion("v1")
	list.SetKind("List")
	for _, object := range objects {
		list.Items = append(list.Items, *object.Body)
	}
	if format == display.JSON {
		return report.JSON(out, list)
	}
	text, err := yaml.Marshal(list)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}
