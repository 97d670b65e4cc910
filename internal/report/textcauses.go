package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// causeDetails says each cause once, and below it every place that has it.
func causeDetails(causes []result.Cause) (details []detail) {
	var headlines []string
	places := map[string][]string{}
	for _, cause := range causes {
		headline := headlineOf(cause, causes)
		if places[headline] == nil {
			headlines = append(headlines, headline)
		}
		place := placeOf(cause)
		if cause.Field == "" && !strings.HasSuffix(headline, cause.Message) {
			place += ": " + cause.Message
		}
		places[headline] = append(places[headline], place)
	}
	for _, headline := range headlines {
		shown := places[headline]
		if more := len(shown) - maxWorkloadLines; more > 0 {
			shown = append(shown[:maxWorkloadLines], fmt.Sprintf("and %d more, listed in results.json", more))
		}
		details = append(details, detail{"cause", headline + "\n" + strings.Join(shown, "\n")})
	}
	return details
}

// headlineOf has a cause's message only if that is the same wherever the rule is broken.
func headlineOf(cause result.Cause, all []result.Cause) string {
	switch {
	case cause.Field != "":
		return fmt.Sprintf("%s must be %s (%s)", cause.Field, cause.MustBe, cause.Rule)
	case slices.ContainsFunc(all, func(other result.Cause) bool {
		return other.Rule == cause.Rule && other.Field == "" && other.Message != cause.Message
	}):
		return cause.Rule
	default:
		return cause.Rule + ": " + cause.Message
	}
}

func placeOf(cause result.Cause) string {
	place := fmt.Sprintf("%s:%d: %s", cause.File, cause.Line, cause.Workload)
	containers := "container " + strings.Join(cause.Containers, ", ")
	if len(cause.Containers) > 1 {
		containers = "containers " + strings.Join(cause.Containers, ", ")
	}
	switch {
	case cause.IsOfPod && len(cause.Containers) > 0:
		place += ", pod (for " + containers + ")"
	case cause.IsOfPod:
		place += ", pod"
	case len(cause.Containers) > 0:
		place += ", " + containers
	}
	if cause.Field != "" {
		place += ": it is " + cause.Is
	}
	if cause.Value != "" {
		place += "; set by the value " + cause.Value
	}
	return place
}
