package matrix

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
)

// ListedCell is a cell, with the cluster that it is planned for.
type ListedCell struct {
	ID         string             `json:"id"`
	Scenario   string             `json:"scenario"`
	Case       string             `json:"case"`
	Kubernetes string             `json:"kubernetes"`
	Profiles   []string           `json:"profiles"`
	Provider   string             `json:"provider"`
	Components []result.Component `json:"components,omitempty"`
}

// List returns the cells of a part.
func (m Loaded) List(part Part) (cells []ListedCell, _ error) {
	chosen, err := m.choose(part)
	for _, c := range m.cases {
		if provider, isChosen := chosen[c.ID()]; isChosen {
			cells = append(cells, ListedCell{
				ID: c.ID(), Scenario: c.Scenario, Case: c.Name, Kubernetes: c.Kubernetes.String(), Profiles: c.Profile.Labels(), Provider: provider, Components: c.Components,
			})
		}
	}
	return cells, err
}

// ActionsEntry is a shard, as an entry of a matrix in GitHub Actions.
type ActionsEntry struct {
	Shard  string `json:"shard"`
	Number int    `json:"number"`
	Cells  int    `json:"cells"`
	// Providers lets a workflow install only what the shard needs.
	Providers []string `json:"providers"`
}

// ActionsEntries returns an entry for each shard.
func ActionsEntries(shards []planner.Shard) (entries []ActionsEntry) {
	for i, shard := range shards {
		entries = append(entries, ActionsEntry{
			Shard: fmt.Sprintf("%d/%d", i+1, len(shards)), Number: i + 1, Cells: len(shard.Providers),
			Providers: slices.Compact(slices.Sorted(maps.Values(shard.Providers))),
		})
	}
	return entries
}

//go:embed job.yaml.tmpl
var jobTemplate string

// Job describes an Indexed Job with a pod for each shard. The pods meet the restricted profile, so they can run only the provider local.
type Job struct {
	// Image has gauntlet on its PATH.
	Image  string
	Shards int
	// Arguments are added to each pod's command.
	Arguments []string
}

// namedFiles lists the scenarios, charts, values and policies on this machine that the matrix itself names.
func (m Loaded) namedFiles() []string {
	var files []string
	for i, cell := range m.Cells {
		files = append(files, cell.only.File)
		for _, policy := range cell.overrides.Policies {
			files = append(files, policy.Resolve(policy.Value))
		}
		if cell.isChart {
			files = append(files, chartFiles(m.cases[i])...)
		}
	}
	return slices.DeleteFunc(sorted.Set(files), func(file string) bool { return file == "" })
}

type packedFile struct {
	Path, Base64 string
}

// Job returns a List of the Job and a ConfigMap. That has the matrix, the user's scenarios, and the files that those name.
func (m Loaded) Job(job Job) (*unstructured.UnstructuredList, error) {
	root := filepath.Dir(m.File)
	name := filepath.Base(m.File)
	packed := packer{root: os.DirFS(root), contents: map[string][]byte{name: m.Text}}
	for _, file := range m.namedFiles() {
		relative, err := filepath.Rel(root, file)
		if err != nil || !filepath.IsLocal(relative) {
			return nil, fmt.Errorf("%s is not below the folder of %s, which is all that a pod gets; move it there", file, m.File)
		}
		if err := packed.add(filepath.ToSlash(relative)); err != nil {
			return nil, err
		}
	}
	values := struct {
		Job
		Name, Path string
		Files      []packedFile
	}{Job: job, Name: m.Name, Path: "/matrix/" + name}
	// The kubelet would expand $(NAME) in an argument.
	values.Path = strings.ReplaceAll(values.Path, "$", "$$")
	values.Arguments = nil
	for _, argument := range job.Arguments {
		values.Arguments = append(values.Arguments, strings.ReplaceAll(argument, "$", "$$"))
	}
	for _, name := range slices.Sorted(maps.Keys(packed.contents)) {
		values.Files = append(values.Files, packedFile{Path: name, Base64: base64.StdEncoding.EncodeToString(packed.contents[name])})
	}
	objects, err := manifest.Render("job", jobTemplate, values)
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, object := range objects {
		list.Items = append(list.Items, *object.Body)
	}
	return list, err
}
