package scenariofile

import (
	"errors"
	"slices"
)

// joinDistinct joins errors, each once: a fault in what cases inherit is found once for each case.
func joinDistinct(faults []error) error {
	var distinct []error
	var collect func([]error)
	collect = func(faults []error) {
		for _, fault := range faults {
			if joined, ok := fault.(interface{ Unwrap() []error }); ok {
				collect(joined.Unwrap())
			} else if fault != nil && !slices.ContainsFunc(distinct, func(seen error) bool { return seen.Error() == fault.Error() }) {
				distinct = append(distinct, fault)
			}
		}
	}
	collect(faults)
	return errors.Join(distinct...)
}
