// Package versionrange matches versions against ranges such as ">=1.25 <1.30".
package versionrange

import (
	"fmt"

	"github.com/Masterminds/semver/v3"
)

// Range is a set of versions, such as ">=1.25 <1.30" or "0.10 || 0.11". A minor stands for all its patch releases.
type Range struct {
	constraints *semver.Constraints
}

// Parse reads a range.
func Parse(text string) (Range, error) {
	constraints, err := semver.NewConstraint(text)
	if err != nil {
		return Range{}, fmt.Errorf(`%q is not a range of versions; write it like 1.30, ">=1.25 <1.30" or "1.24 || 1.30"`, text)
	}
	return Range{constraints}, nil
}

// Has reports whether a version is in the range. A pre-release counts as its final release. Malformed text is in no range.
func (r Range) Has(text string) bool {
	version, err := semver.NewVersion(text)
	return err == nil && r.constraints.Check(semver.New(version.Major(), version.Minor(), version.Patch(), "", ""))
}
