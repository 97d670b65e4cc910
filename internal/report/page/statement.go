package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/dustin/go-humanize/english"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// statement is the part of a qualification's page that is written for a customer.
type statement struct {
	Record   *qualification.Record
	Decision string
	// Tested is the day or the days of the run.
	Tested    string
	Charts    []string
	Values    []string
	Policies  []string
	Scenarios []string
	Images    []imageRow
	Platforms []platformRow
	Waivers   []entry
	// Privileges are those of the cells that have a product. Undescribed counts the others.
	Privileges  []entry
	Undescribed int
}

type imageRow struct {
	Reference string
	Digests   []string
	IsStandIn bool
}

// entry is a row of the waivers or of the privileges.
type entry struct {
	Title, Text, Link string
	// Where names the platforms that it applies to.
	Where string
}

func newStatement(record *qualification.Record, results resultfile.Results) *statement {
	if record == nil {
		return nil
	}
	cells := results.Results
	s := &statement{Record: record, Tested: daysOf(cells), Images: imagesOf(cells), Platforms: platformsOf(cells)}
	var names []string
	for _, cell := range cells {
		product := cmp.Or(cell.Product, &result.Product{})
		for _, chart := range product.Charts {
			names = append(names, chart.Name+" "+chart.Version)
			s.Charts = append(s.Charts, strings.TrimSuffix(fmt.Sprintf("%s %s (application %s)", chart.Name, chart.Version, chart.AppVersion), " (application )"))
			s.Values = append(s.Values, chart.Name+": "+valuesOf(chart))
		}
		for _, component := range cell.Components {
			if len(product.Charts) == 0 {
				names = append(names, component.Name+" "+component.Version)
			}
		}
		s.Policies = append(s.Policies, product.Policies...)
		s.Scenarios = append(s.Scenarios, cell.Scenario+"/"+cell.Case)
		if cell.Product == nil || !cell.WasTested() {
			s.Undescribed++
		}
	}
	s.Charts = sorted.Set(s.Charts)
	s.Values = sorted.Set(s.Values)
	s.Policies = sorted.Set(s.Policies)
	s.Scenarios = sorted.Set(s.Scenarios)
	s.Waivers = s.waiversOf(results.ByID())
	s.Privileges = s.privilegesOf(cells)
	s.Decision = s.decide(sorted.Set(names), cells)
	return s
}

// decide says in a few sentences what was decided, and how much that means.
func (s *statement) decide(products []string, cells []result.Result) string {
	const mostNamed = 3
	subject := "The release " + s.Record.Matrix.Name + " is"
	if len(products) > 0 && len(products) <= mostNamed {
		subject = english.WordSeries(products, "and") + " " + english.PluralWord(len(products), "is", "are")
	}
	if !s.Record.Qualified {
		return fmt.Sprintf("%s not qualified, for %s.", subject, english.Plural(len(s.Record.Objections), "reason", ""))
	}
	var passed, modelled, excused []string
	for _, cell := range cells {
		platform := report.PlatformOf(cell)
		if cell.IsExcused() {
			excused = append(excused, platform.Name)
			continue
		}
		passed = append(passed, platform.Name)
		if len(platform.Modelled) > 0 {
			modelled = append(modelled, platform.Name)
		}
	}
	sentences := []string{fmt.Sprintf("%s qualified on %s.", subject, english.Plural(len(sorted.Set(passed)), "platform", ""))}
	if count := len(sorted.Set(modelled)); count > 0 {
		sentences = append(sentences, fmt.Sprintf("Of those, %d %s modelled.", count, english.PluralWord(count, "was", "were")))
	}
	if len(excused) > 0 {
		sentences = append(sentences, "It has a known failure on "+english.WordSeries(sorted.Set(excused), "and")+".")
	}
	sentences = append(sentences, howFar(cells)...)
	if slices.ContainsFunc(s.Images, func(image imageRow) bool { return image.IsStandIn }) {
		sentences = append(sentences, "Stand-ins ran in place of some of its images, so those programs were not tested.")
	}
	return strings.Join(sentences, " ")
}

// howFar says what the passing tests have shown.
func howFar(cells []result.Result) (sentences []string) {
	counts := map[result.State]int{}
	for _, cell := range cells {
		if cell.Verdict == result.Pass {
			counts[cell.State]++
		}
	}
	if refused := counts[result.Blocked]; refused > 0 {
		sentences = append(sentences, "It is refused, as documented, in "+english.Plural(refused, "test", "")+".")
	}
	switch ready := counts[result.Ready]; {
	case ready == 0:
		sentences = append(sentences, "The tests show which pods are admitted, and not that they run.")
	case ready < len(cells):
		sentences = append(sentences, fmt.Sprintf("The workloads ran and became Ready in %d of the %d tests.", ready, len(cells)))
	default:
		sentences = append(sentences, "The workloads ran and became Ready in every test.")
	}
	return sentences
}

func valuesOf(chart result.Chart) string {
	return cmp.Or(strings.Join(chart.Values, " + "), "the chart's own")
}

func daysOf(cells []result.Result) string {
	var days []string
	for _, cell := range cells {
		if !cell.Started.IsZero() {
			days = append(days, cell.Started.UTC().Format(time.DateOnly))
		}
	}
	if days = sorted.Set(days); len(days) > 1 {
		return days[0] + " to " + days[len(days)-1]
	}
	return strings.Join(days, "")
}

func imagesOf(cells []result.Result) (rows []imageRow) {
	digests := map[string][]string{}
	standIns := map[string]bool{}
	for _, cell := range cells {
		for _, image := range cmp.Or(cell.Product, &result.Product{}).Images {
			digests[fullName(image)] = append(digests[fullName(image)], "")
		}
		for _, image := range cell.ImageDigests {
			digests[fullName(image.Reference)] = append(digests[fullName(image.Reference)], image.Digest)
		}
		for _, entry := range cell.Modelled {
			if image, isStandIn := strings.CutPrefix(entry, "stand-in-image:"); isStandIn {
				standIns[fullName(image)] = true
			}
		}
	}
	for _, image := range slices.Sorted(maps.Keys(digests)) {
		known := slices.DeleteFunc(sorted.Set(digests[image]), func(digest string) bool { return digest == "" })
		rows = append(rows, imageRow{Reference: image, Digests: known, IsStandIn: standIns[image]})
	}
	return rows
}

// fullName returns an image's name as a node reports it.
func fullName(image string) string {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return image
	}
	return named.String()
}
