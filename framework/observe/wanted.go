package observe

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// podsWanted returns how many pods a workload's controller creates before any of them runs.
// If that is none, it says why.
func podsWanted(stored manifest.Object) (count int, whyNone string) {
	path := []string{"spec"}
	if stored.Body.GetKind() == "CronJob" {
		if suspended, _, _ := unstructured.NestedBool(stored.Body.Object, "spec", "suspend"); suspended {
			return 0, "it is suspended"
		}
		path = []string{"spec", "jobTemplate", "spec"}
	}
	spec, _, _ := unstructured.NestedMap(stored.Body.Object, path...)
	number := func(field string, fallback int) int {
		if value, found, _ := unstructured.NestedInt64(spec, field); found {
			return int(value)
		}
		return fallback
	}
	isSet := func(field string) bool {
		value, _, _ := unstructured.NestedBool(spec, field)
		return value
	}
	switch kind := stored.Body.GetKind(); {
	case isSet("paused"):
		return 0, "it is paused"
	case isSet("suspend"):
		return 0, "its Job is suspended"
	case kind == "Job" || kind == "CronJob":
		parallelism := number("parallelism", 1)
		return min(parallelism, number("completions", parallelism)), "its parallelism or completions is 0"
	case kind == "StatefulSet" && stored.Text("spec", "podManagementPolicy") != "Parallel":
		// The second pod waits for the first to be ready.
		return min(number("replicas", 1), 1), "its replicas is 0"
	default:
		return number("replicas", 1), "its replicas is 0"
	}
}
