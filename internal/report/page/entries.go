package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// entries collects the platforms on which each entry was seen, so that it gets one row however many cells have it.
type entries map[entry][]string

func (e entries) add(one entry, cell result.Result) {
	e[one] = append(e[one], report.PlatformOf(cell).Name)
}

func (s *statement) rowsOf(collected entries) (rows []entry) {
	var all []string
	for _, platform := range s.Platforms {
		all = append(all, platform.Name)
	}
	all = sorted.Set(all)
	for one, platforms := range collected {
		platforms = sorted.Set(platforms)
		one.Where = strings.Join(platforms, "; ")
		if len(all) > 1 && slices.Equal(platforms, all) {
			one.Where = "all"
		}
		rows = append(rows, one)
	}
	slices.SortFunc(rows, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Title, b.Title), cmp.Compare(a.Text, b.Text), cmp.Compare(a.Link, b.Link))
	})
	return rows
}

func (s *statement) waiversOf(cells map[string]result.Result) []entry {
	collected := entries{}
	for _, waiver := range s.Record.Waivers {
		cell := cells[waiver.Cell]
		switch known := waiver.KnownFailure; {
		case known != nil:
			text := cell.Scenario + "/" + cell.Case + ", until " + known.Expires + ": " + report.WhyNotPassed(cell)
			collected.add(entry{Title: "Known failure", Text: text, Link: webLink(known.Link)}, cell)
		case waiver.Accepted != nil:
			collected.add(entry{Title: "Not judged", Text: waiver.Accepted.Object + ": " + waiver.Accepted.Reason}, cell)
		case waiver.Exempt != "":
			collected.add(entry{Title: "Exemption", Text: waiver.Exempt + " is admitted only by an exemption, a label or a grant"}, cell)
		default:
			collected.add(entry{Title: "Model", Text: report.DescribeModel(waiver.Modelled)}, cell)
		}
	}
	return s.rowsOf(collected)
}

func (s *statement) privilegesOf(cells []result.Result) []entry {
	collected := entries{}
	for _, cell := range cells {
		for _, needed := range cmp.Or(cell.Product, &result.Product{}).Privileges {
			collected.add(entry{Title: needed.Workload, Text: needed.Privilege}, cell)
		}
		for _, exempted := range cell.Exempted {
			collected.add(entry{Title: exempted.Workload, Text: "an exemption from " + string(exempted.Source) + "/" + exempted.Rule}, cell)
		}
	}
	// One row has all that a workload needs on the same platforms.
	var rows []entry
	for _, one := range s.rowsOf(collected) {
		if index := slices.IndexFunc(rows, func(row entry) bool { return row.Title == one.Title && row.Where == one.Where }); index >= 0 {
			rows[index].Text += "; " + one.Text
		} else {
			rows = append(rows, one)
		}
	}
	return rows
}
