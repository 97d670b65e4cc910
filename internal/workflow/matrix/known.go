package matrix

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

type knownSource struct {
	Position yamlfile.Position
	Cells    yamlfile.Node     `yaml:"cells"`
	Link     yamlfile.String   `yaml:"link"`
	Expires  yamlfile.String   `yaml:"expires"`
	Message  []yamlfile.String `yaml:"message"`
}

type knownFailure struct {
	filter
	link, expires string
	// messages, if there are any, must account for all that went wrong.
	messages []string
}

func (k knownSource) read(providers []string) (knownFailure, error) {
	if !k.Cells.IsSet() || !k.Link.IsSet() || !k.Expires.IsSet() {
		return knownFailure{}, k.Position.Errorf("a known failure needs cells, link and expires")
	}
	cells, err := readFilter(k.Cells, providers)
	faults := []error{err}
	if !weburl.Is(k.Link.Value) {
		faults = append(faults, k.Link.Errorf("the link must be the https address of the bug"))
	}
	if _, err := time.Parse(time.DateOnly, k.Expires.Value); err != nil {
		faults = append(faults, k.Expires.Errorf("%q is not a day; write it like 2027-03-31", k.Expires.Value))
	}
	return knownFailure{filter: cells, link: k.Link.Value, expires: k.Expires.Value, messages: yamlfile.Values(k.Message)}, errors.Join(faults...)
}

// Judge applies the known failures that match a cell to its result, as of now's day in UTC. It first takes back those that were applied before.
// A cell that could not be tested is not excused.
func (m Matrix) Judge(cell Cell, outcome result.Result, now time.Time) result.Result {
	outcome = withoutKnownFailure(outcome)
	if outcome.KnownFailure != nil {
		return outcome
	}
	judged := outcome
	for _, known := range m.known {
		with := func(standing result.Standing, r result.Result) result.Result {
			r.KnownFailure = &result.KnownFailure{Link: known.link, Expires: known.expires, Standing: standing}
			if standing != result.Excused {
				r.KnownFailure.Own = &result.Attempt{Verdict: outcome.Verdict, Reason: outcome.Reason}
			}
			return r
		}
		switch {
		case !known.picks(cell):
		case now.UTC().Format(time.DateOnly) > known.expires:
			reason := fmt.Sprintf("the known failure at %s expired on %s; remove it, or give it a new day. The cell's own verdict is %s", known.Position, known.expires, outcome.Verdict)
			return with(result.Expired, outcome.Ended(result.Fail, strings.TrimSuffix(reason+": "+outcome.Reason, ": ")))
		case outcome.Verdict == result.Pass:
			return with(result.Gone, outcome.Ended(result.Fail, fmt.Sprintf("the known failure at %s no longer happens; remove it, or narrow its cells", known.Position)))
		case outcome.Verdict == result.Fail && known.describes(outcome):
			judged = with(result.Excused, outcome)
		}
	}
	return judged
}

// withoutKnownFailure returns a result as its cell ended. It keeps a known failure that has replaced a verdict which was not recorded.
func withoutKnownFailure(outcome result.Result) result.Result {
	switch known := outcome.KnownFailure; {
	case known == nil, known.Standing != result.Excused && known.Own == nil:
		return outcome
	case known.Own != nil:
		outcome = outcome.Ended(known.Own.Verdict, known.Own.Reason)
	}
	outcome.KnownFailure = nil
	return outcome
}

// describes reports whether the known failure's messages account for everything that went wrong.
func (k knownFailure) describes(outcome result.Result) bool {
	var faults []string
	for _, v := range slices.Concat(outcome.Missing, outcome.Unexpected, outcome.MissingWarnings, outcome.UnexpectedWarnings) {
		// The violations of one refusal share its message, so the message is matched only for a violation with no known rule.
		faults = append(faults, v.String())
		if v.Rule == violation.Unknown {
			faults[len(faults)-1] += " " + v.Message
		}
	}
	if len(faults) == 0 || outcome.State == result.Stuck {
		faults = append(faults, outcome.Reason)
	}
	return len(k.messages) == 0 || !slices.ContainsFunc(faults, func(fault string) bool {
		return !slices.ContainsFunc(k.messages, func(message string) bool { return strings.Contains(fault, message) })
	})
}
