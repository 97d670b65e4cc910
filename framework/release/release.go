// Package release parses and compares versions of Kubernetes, RKE2 and the products that run on them.
//
// Use [V] to write a version in code, and [Kubernetes] to turn "1.34" into the patch release that gauntlet runs for it.
package release

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Version is a release number.
type Version struct {
	Major, Minor, Patch int
}

// V builds a Version.
func V(major, minor, patch int) Version {
	return Version{Major: major, Minor: minor, Patch: patch}
}

var versionPattern = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?$`)

// Parse reads "2.9", "2.9.2" or "v2.9.2". A missing patch is 0.
func Parse(text string) (Version, error) {
	version, _, err := parse(text)
	return version, err
}

// ParseBuild reads the version that a program reports, leaving out a suffix such as "+rke2r1".
func ParseBuild(text string) (Version, error) {
	if suffix := strings.IndexAny(text, "+-"); suffix >= 0 {
		text = text[:suffix]
	}
	return Parse(text)
}

func parse(text string) (version Version, hasPatch bool, err error) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return Version{}, false, fmt.Errorf("%q is not a version; write MAJOR.MINOR or MAJOR.MINOR.PATCH", text)
	}
	var numbers [3]int
	for i, digits := range match[1:] {
		numbers[i], _ = strconv.Atoi(digits) // only a missing patch fails, and that is 0
	}
	return V(numbers[0], numbers[1], numbers[2]), match[3] != "", nil
}

func (v Version) String() string {
	return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
}

// Tag is the version as upstream tags it: "v1.30.3".
func (v Version) Tag() string {
	return "v" + v.String()
}

// Series is the version without its patch: "1.30".
func (v Version) Series() string {
	return fmt.Sprintf("%d.%d", v.Major, v.Minor)
}

// Compare orders versions, oldest first.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// AtLeast reports whether v is the given release or a later one.
func (v Version) AtLeast(major, minor, patch int) bool {
	return v.Compare(V(major, minor, patch)) >= 0
}

// MarshalText writes the version as "1.30.3".
func (v Version) MarshalText() ([]byte, error) {
	return []byte(v.String()), nil
}

// UnmarshalText reads what Parse reads.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = Parse(string(text))
	return err
}

// Reached reports whether v includes a backported change. The arguments are the first patch release of each minor version that has it,
// oldest first. Every later minor version has it too.
func (v Version) Reached(firsts ...Version) bool {
	for _, first := range firsts {
		if v.Series() == first.Series() {
			return v.Patch >= first.Patch
		}
	}
	return v.Compare(firsts[len(firsts)-1]) > 0
}
