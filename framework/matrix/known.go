package matrix

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/internal/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

type knownSource struct {
	Position yamlfile.Position
	Cells    yamlfile.Node   `yaml:"cells"`
	Link     yamlfile.String `yaml:"link"`
	Expires  yamlfile.String `yaml:"expires"`
	Message  yamlfile.String `yaml:"message"`
}

type knownFailure struct {
	filter
	link, expires string
	// message, if set, must be in what the cell reports.
	message string
}

func (k knownSource) read(providers []string) (knownFailure, error) {
	if !k.Cells.IsSet() || !k.Link.IsSet() || !k.Expires.IsSet() {
		return knownFailure{}, k.Position.Errorf("a known failure needs cells, link and expires")
	}
	cells, err := readFilter(k.Cells, providers)
	if err == nil && !cells.HasRange() {
		err = k.Cells.Errorf(`a known failure needs a range of versions, such as kubernetes: ">=1.34" or components: {fleet: "<0.12"}`)
	}
	faults := []error{err}
	if !asset.IsURL(k.Link.Value) {
		faults = append(faults, k.Link.Errorf("the link must be the https address of the bug"))
	}
	if _, err := time.Parse(time.DateOnly, k.Expires.Value); err != nil {
		faults = append(faults, k.Expires.Errorf("%q is not a day; write it like 2027-03-31", k.Expires.Value))
	}
	return knownFailure{filter: cells, link: k.Link.Value, expires: k.Expires.Value, message: k.Message.Value}, errors.Join(faults...)
}

// Judge holds a cell's result to the known failures that are about it, on a day in UTC. It can be repeated.
// A cell that could not be tested is not excused.
func (m Matrix) Judge(cell Cell, outcome result.Result, now time.Time) result.Result {
	if outcome.KnownFailure != nil && outcome.KnownFailure.Standing != result.Excused {
		return outcome
	}
	judged := outcome
	for _, known := range m.known {
		with := func(standing result.Standing, r result.Result) result.Result {
			r.KnownFailure = &result.KnownFailure{Link: known.link, Expires: known.expires, Standing: standing}
			return r
		}
		switch {
		case !known.picks(cell):
		case now.UTC().Format(time.DateOnly) > known.expires:
			reason := fmt.Sprintf("the known failure at %s expired on %s; remove it, or give it a new day. The cell's own verdict is %s", known.Position, known.expires, outcome.Verdict)
			return with(result.Expired, outcome.Ended(result.Fail, strings.TrimSuffix(reason+": "+outcome.Reason, ": ")))
		case outcome.Verdict == result.Pass:
			return with(result.Gone, outcome.Ended(result.Fail, fmt.Sprintf("the known failure at %s no longer happens; remove it, or narrow its range", known.Position)))
		case outcome.Verdict == result.Fail && strings.Contains(whatWentWrong(outcome), known.message):
			judged = with(result.Excused, outcome)
		}
	}
	return judged
}

func whatWentWrong(outcome result.Result) string {
	lines := []string{outcome.Reason}
	for _, v := range slices.Concat(outcome.Missing, outcome.Unexpected) {
		lines = append(lines, v.String(), v.Message)
	}
	return strings.Join(lines, "\n")
}
