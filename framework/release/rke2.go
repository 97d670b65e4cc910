package release

import (
	"fmt"
	"regexp"
	"strconv"
)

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
