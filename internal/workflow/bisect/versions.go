package bisect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// maxVersions is far above the releases of any program in a range worth searching.
const maxVersions = 500

// Axis is what a search varies: the version of Kubernetes, or of one component.
type Axis struct {
	Name     string
	versions []string
	// named are the versions that the user wrote, without those between the ends of a range.
	named []string
}

// ParseAxis takes the versions as Versions does.
func ParseAxis(name, text string, spell func(minor release.Version) string) (Axis, error) {
	versions, err := Versions(text, spell)
	axis := Axis{Name: name, versions: versions, named: versions}
	if err == nil && strings.Contains(text, "..") {
		axis.named = []string{versions[0], versions[len(versions)-1]}
	}
	return axis, err
}

// Versions reads a list, "A,B,C", or a range, "A..B". A range within one minor has its patch releases.
// Any other range has one release of each minor, written by spell.
func Versions(text string, spell func(minor release.Version) string) ([]string, error) {
	oldest, newest, isRange := strings.Cut(text, "..")
	names := strings.Split(text, ",")
	if isRange {
		names = []string{oldest, newest}
	}
	parsed := make([]release.Version, len(names))
	for i := range names {
		names[i] = strings.TrimPrefix(strings.TrimSpace(names[i]), "v")
		var err error
		// A pre-release is ordered as the release that it leads to.
		core, _, _ := strings.Cut(names[i], "-")
		if parsed[i], err = release.Parse(core); err != nil {
			return nil, err
		}
		if i > 0 && (parsed[i].Compare(parsed[i-1]) < 0 || names[i] == names[i-1]) {
			return nil, fmt.Errorf("%s is not newer than %s; name the versions oldest first", names[i], names[i-1])
		}
	}
	switch from, to := parsed[0], parsed[len(parsed)-1]; {
	case len(names) < 2:
		return nil, fmt.Errorf("%q is one version; write a range like 1.25..1.34, or a list with commas", text)
	case !isRange:
		return names, nil
	case from.Major != to.Major || to.Minor-from.Minor > maxVersions || to.Patch-from.Patch > maxVersions:
		return nil, fmt.Errorf("the releases between %s and %s are not known; list them with commas", oldest, newest)
	default:
		return slices.Concat(names[:1], between(from, to, spell), names[1:]), nil
	}
}

func between(from, to release.Version, spell func(release.Version) string) (names []string) {
	for minor := from.Minor + 1; minor < to.Minor; minor++ {
		names = append(names, spell(release.V(from.Major, minor, 0)))
	}
	for patch := from.Patch + 1; from.Minor == to.Minor && patch < to.Patch; patch++ {
		names = append(names, release.V(from.Major, from.Minor, patch).String())
	}
	return names
}
