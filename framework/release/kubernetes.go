package release

import (
	"fmt"
	"regexp"
	"strconv"
)

// DefaultKubernetes is used where a scenario names no version.
const DefaultKubernetes = "1.34"

// PinnedKubernetes lists the patch release that gauntlet runs for each minor version, oldest first. Where conda-forge has the minor
// version, the pin is conda-forge's, so that every download source gives the same release.
func PinnedKubernetes() []Version {
	return []Version{
		V(1, 17, 5), V(1, 18, 8), V(1, 19, 16), V(1, 20, 3), V(1, 21, 2), V(1, 22, 4), V(1, 23, 6),
		V(1, 24, 3), V(1, 25, 3), V(1, 26, 15), V(1, 27, 16), V(1, 28, 15), V(1, 29, 4), V(1, 30, 3),
		V(1, 31, 4), V(1, 32, 3), V(1, 33, 4), V(1, 34, 3), V(1, 35, 4), V(1, 36, 3), V(1, 37, 2), V(1, 38, 0),
	}
}

// NamesPatch reports whether a version's text has a patch number.
func NamesPatch(text string) bool {
	_, hasPatch, _ := parse(text)
	return hasPatch
}

// Kubernetes resolves "1.30" to its pinned patch release, and takes "1.30.5" as it is.
func Kubernetes(text string) (Version, error) {
	version, hasPatch, err := parse(text)
	if err != nil {
		return Version{}, fmt.Errorf("%q is not a Kubernetes version; write it like 1.30 or 1.30.3", text)
	}
	pins := PinnedKubernetes()
	oldest := pins[0]
	newest := pins[len(pins)-1]
	if version.Major != 1 || version.Minor < oldest.Minor {
		return Version{}, fmt.Errorf("there is no support for Kubernetes %s; use %s to %s", text, oldest.Series(), newest.Series())
	}
	if hasPatch {
		return version, nil
	}
	for _, pin := range pins {
		if pin.Minor == version.Minor {
			return pin, nil
		}
	}
	return Version{}, fmt.Errorf("the newest Kubernetes known here is %s; if %s is out, name its patch release, like %s",
		newest.Series(), text, version)
}

// RKE2 is a release of RKE2: a Kubernetes release and a revision of its packaging.
type RKE2 struct {
	Kubernetes Version
	Revision   int
}

var rke2Pattern = regexp.MustCompile(`^(.+?)(?:[+-]rke2r(\d{1,3}))?$`)

// ParseRKE2 reads "v1.30.3+rke2r1". The revision may be left out, and is then 1.
func ParseRKE2(text string) (RKE2, error) {
	if match := rke2Pattern.FindStringSubmatch(text); match != nil {
		if kubernetes, err := Kubernetes(match[1]); err == nil {
			revision, _ := strconv.Atoi(match[2])
			return RKE2{Kubernetes: kubernetes, Revision: max(revision, 1)}, nil
		}
	}
	return RKE2{}, fmt.Errorf("%q is not an RKE2 release; write it like v1.30.3+rke2r1", text)
}

func (r RKE2) String() string {
	return fmt.Sprintf("%s+rke2r%d", r.Kubernetes.Tag(), r.Revision)
}
