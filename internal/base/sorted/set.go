// Package sorted turns lists into sorted sets, so that they compare and print the same every time.
package sorted

import (
	"cmp"
	"slices"
)

// Set returns the distinct values of the lists in order, or nil if there are none. It does not change the lists.
func Set[T cmp.Ordered](lists ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
