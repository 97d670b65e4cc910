package page

import (
	"io/fs"
	"net/url"
	"reflect"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// data is what the page's script draws from. Tallies and tables hold indexes of cells.
type data struct {
	Cells   []cell         `json:"cells"`
	Tallies []report.Tally `json:"tallies"`
	Tables  []report.Table `json:"tables"`
	// Choices are the values of each filter that is a list.
	Choices map[string][]string `json:"choices"`
}

type cell struct {
	result.Result
	Status   report.Status `json:"status"`
	Column   report.Column `json:"column"`
	Platform string        `json:"platform,omitempty"`
	Command  string        `json:"command,omitempty"`
	// KnownHref is the known failure's link, if that is safe to follow.
	KnownHref string `json:"knownHref,omitempty"`
	Evidence  folder `json:"evidence"`
	Events    tail   `json:"events"`
	// EarlierEvidence has a folder for each of the earlier attempts.
	EarlierEvidence []folder `json:"earlierEvidence,omitempty"`
}

func newData(results []result.Result, artifacts fs.FS) data {
	d := data{Cells: make([]cell, len(results)), Tallies: report.Tallies(results), Tables: report.Grid(results), Choices: choices(results)}
	reader := evidenceReader{artifacts: artifacts}
	// The most urgent go first, since the room for logs can run out.
	for _, tally := range d.Tallies {
		for _, i := range tally.Indexes {
			d.Cells[i] = newCell(results[i], &reader)
		}
	}
	return d
}

func newCell(r result.Result, reader *evidenceReader) cell {
	c := cell{Result: r, Status: report.StatusOf(r), Column: report.ColumnOf(r), Command: report.Command(r.Rerun), Evidence: reader.list(r.Artifacts)}
	// A single step repeats the outcome of its case. Keeping both would nearly double the page.
	if len(r.Steps) == 1 && reflect.DeepEqual(r.Steps[0].Outcome, r.Outcome) {
		c.Steps = []result.Step{{Name: r.Steps[0].Name, Action: r.Steps[0].Action, Outcome: result.Outcome{Verdict: r.Verdict, Observation: result.Observation{State: r.State}}}}
	}
	if platform := report.PlatformOf(r); r.WasTested() && platform.Name != "" {
		c.Platform = platform.Name + ", " + platform.Basis()
	}
	if r.Verdict != result.Pass {
		c.Events = reader.events(r.Artifacts)
	}
	if r.KnownFailure != nil {
		c.KnownHref = webLink(r.KnownFailure.Link)
	}
	for _, attempt := range r.Earlier {
		c.EarlierEvidence = append(c.EarlierEvidence, reader.list(attempt.Artifacts))
	}
	return c
}

func webLink(text string) string {
	link, err := url.Parse(text)
	if err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https" {
		return ""
	}
	return link.String()
}

func choices(results []result.Result) map[string][]string {
	all := map[string][]string{}
	add := func(filter, value string) {
		if value != "" {
			all[filter] = append(all[filter], value)
		}
	}
	for _, r := range results {
		add("kubernetes", report.ColumnOf(r).Kubernetes)
		add("provider", r.Provider)
		for _, profile := range r.Profiles {
			add("profile", profile)
		}
		for _, component := range r.Components {
			add("component", component.Name)
		}
	}
	for filter, values := range all {
		all[filter] = sorted.Set(values)
	}
	slices.SortFunc(all["kubernetes"], report.CompareVersions)
	return all
}
