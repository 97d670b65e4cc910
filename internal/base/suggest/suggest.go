// Package suggest finds the name that the user probably meant, for "did you mean" errors.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// nearest returns the valid name that is most like the given one.
func nearest[S ~string](name string, valid []S) S {
	var closest S
	best := -1
	typed := strings.ToLower(name)
	for _, candidate := range valid {
		lower := strings.ToLower(string(candidate))
		score := 2 * levenshtein.ComputeDistance(typed, lower)
		// "seccomp" is many edits away from "seccompProfile_restricted", and still means it.
		if len(typed) >= 3 && (strings.Contains(lower, typed) || strings.HasPrefix(typed, lower)) {
			score = min(score, 3)
		}
		if best < 0 || score < best {
			closest = candidate
			best = score
		}
	}
	return closest
}

// Unknown returns an error that names the nearest valid name, and lists the others.
func Unknown[S ~string](what, name string, valid []S) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q; none is allowed here", what, name)
	}
	names := make([]string, len(valid))
	for i, candidate := range valid {
		names[i] = string(candidate)
	}
	// A repository may have hundreds of charts.
	const maxListed = 40
	if len(names) > maxListed {
		names = append(names[:maxListed], "...")
	}
	return fmt.Errorf("unknown %s %q; did you mean %q? (valid: %s)",
		what, name, nearest(name, valid), strings.Join(names, ", "))
}

// Mistyped returns the valid name that is at most two edits away, or "". A short name is allowed fewer edits.
func Mistyped(name string, valid []string) string {
	const maxEdits = 2
	const lettersPerEdit = 3
	for edits := 0; edits <= min(maxEdits, len(name)/lettersPerEdit); edits++ {
		for _, candidate := range valid {
			if levenshtein.ComputeDistance(strings.ToLower(name), candidate) == edits {
				return candidate
			}
		}
	}
	return ""
}
