// Package sorted gives lists one order, so that they can be compared and print the same every time.
package sorted

import (
	"cmp"
	"slices"
)

// Set returns each value of the lists once, or nil if there is none. The lists are left as they are.
func Set[T cmp.Ordered](lists ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
