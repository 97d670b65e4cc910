package scc

import (
	"fmt"
	"slices"
	"strings"
)

// fault is one entry of a refusal, in OpenShift's words.
type fault string

func forbidden(path, detail string) []fault {
	return []fault{fault(path + ": Forbidden: " + detail)}
}

// invalid prints the value in Go's syntax, as OpenShift does up to 4.20.
func invalid[T string | bool | int32 | int64 | []int64](path string, value T, detail string) []fault {
	return []fault{fault(fmt.Sprintf("%s: Invalid value: %#v: %s", path, value, detail))}
}

func invalidIf(isSo bool, path, detail string) []fault {
	if isSo {
		return invalid(path, true, detail)
	}
	return nil
}

// listed is how a list of errors prints.
func listed(faults []fault) string {
	return fmt.Sprint(faults)
}

// aggregated is how an aggregate of errors prints.
func aggregated(faults []fault) string {
	var distinct []string
	for _, one := range faults {
		if !slices.Contains(distinct, string(one)) {
			distinct = append(distinct, string(one))
		}
	}
	if len(distinct) == 1 {
		return distinct[0]
	}
	return "[" + strings.Join(distinct, ", ") + "]"
}
