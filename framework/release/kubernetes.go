package release

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// The versions that are used where a case names none. asset.Store chooses between them.
const (
	// DefaultKubernetes is supported upstream, and by kind, RKE2 and Rancher.
	DefaultKubernetes = "1.36"
	// FallbackKubernetes is the newest that conda-forge has, for a machine that is offline and lacks the default.
	FallbackKubernetes = "1.34"
)

// NamesPatch reports whether a version's text has a patch number.
func NamesPatch(text string) bool {
	_, hasPatch, _ := parse(text)
	return hasPatch
}

// Kubernetes resolves "1.30" to its pinned patch release, and takes "1.30.5" as it is. A minor version that is newer than any
// pin resolves to its first release.
func Kubernetes(text string) (Version, error) {
	version, hasPatch, err := parse(text)
	if err != nil {
		return Version{}, fmt.Errorf("%q is not a Kubernetes version; write it like 1.30 or 1.30.3", text)
	}
	pins := Pins()
	if oldest := pins[0].Kubernetes; version.Major != 1 || version.Minor < oldest.Minor {
		return Version{}, fmt.Errorf("there is no support for Kubernetes %s; use %s to %s", text, oldest.Series(), NewestKubernetes().Series())
	}
	for _, pin := range pins {
		if !hasPatch && pin.Kubernetes.Minor == version.Minor {
			return pin.Kubernetes, nil
		}
	}
	return version, nil
}

// RKE2 is a release of RKE2: a Kubernetes release and a revision of its packaging.
type RKE2 struct {
	Kubernetes Version
	Revision   int
}

var rke2Pattern = regexp.MustCompile(`^(.+?)(?:[+-]rke2r(\d{1,3}))?$`)

// ParseRKE2 reads "v1.30.3+rke2r1". Without a revision it is FirstRKE2.
func ParseRKE2(text string) (RKE2, error) {
	if match := rke2Pattern.FindStringSubmatch(text); match != nil {
		if kubernetes, err := Kubernetes(match[1]); err == nil {
			revision, _ := strconv.Atoi(match[2])
			return RKE2{Kubernetes: kubernetes, Revision: cmp.Or(revision, FirstRKE2(kubernetes).Revision)}, nil
		}
	}
	return RKE2{}, fmt.Errorf("%q is not an RKE2 release; write it like v1.30.3+rke2r1", text)
}

func (r RKE2) String() string {
	return fmt.Sprintf("%s+rke2r%d", r.Kubernetes.Tag(), r.Revision)
}

// FirstRKE2 returns the first release of RKE2 with that Kubernetes that can still be downloaded.
func FirstRKE2(kubernetes Version) RKE2 {
	// Its first revision was withdrawn.
	if kubernetes == V(1, 25, 5) {
		return RKE2{Kubernetes: kubernetes, Revision: 2}
	}
	return RKE2{Kubernetes: kubernetes, Revision: 1}
}
