package bisect_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/bisect"
)

// search has a letter for each version's violation, or - where it cannot be tested.
func search(t *testing.T, history string) bisect.Finding {
	versions := make([]string, len(history))
	for i := range history {
		versions[i] = strconv.Itoa(i)
	}
	finding, err := bisect.Search(versions, func(version string) (result.Result, error) {
		rule := history[slices.Index(versions, version):][:1]
		outcome := result.Result{Outcome: result.Outcome{Verdict: result.Pass}}
		outcome.Violations = []violation.Violation{{Source: violation.PSA, Rule: rule, Message: "pod-" + version}}
		if rule == "-" {
			outcome.Verdict = result.Skip
		}
		return outcome, nil
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return finding
}

func TestASearchEndsAtTheChange(t *testing.T) {
	for history, want := range map[string]string{
		"ab": "0 1 []", "aaaaaaab": "6 7 []", "aaabbaaaaa": "2 3 []", "-aa--bb-": "2 5 [3 4]", "aa-a": "  [2]", "--": "  [0 1]", "aaa": "  []",
	} {
		found := search(t, history)
		NewWithT(t).Expect(fmt.Sprint(found.Before, " ", found.First, " ", found.Untested)).To(Equal(want), history)
	}
	for change := 1; change < 64; change++ {
		NewWithT(t).Expect(search(t, strings.Repeat("a", change)+strings.Repeat("b", 64-change))).To(And(
			HaveField("First", strconv.Itoa(change)), HaveField("Tries", WithTransform(func(tries []bisect.Try) int { return len(tries) }, BeNumerically("<=", 8)))))
	}
}

func TestARangeHasEachMinorOrEachPatch(t *testing.T) {
	for text, want := range map[string]string{
		"0.7.3..v0.10.2": "0.7.3 0.8.0 0.9.0 0.10.2", "0.10.0..0.10.3": "0.10.0 0.10.1 0.10.2 0.10.3", "3.1.0-rc.1, 3.9.0": "3.1.0-rc.1 3.9.0",
	} {
		NewWithT(t).Expect(bisect.Versions(text, release.Version.String)).To(Equal(strings.Fields(want)))
	}
	for _, text := range []string{"0.9..0.7", "0.9..", "0.9..1.2", "0.9", "0.9,0.9"} {
		NewWithT(t).Expect(bisect.Versions(text, release.Version.String)).Error().To(HaveOccurred(), text)
	}
}
