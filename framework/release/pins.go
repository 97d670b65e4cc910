package release

import (
	_ "embed"
	"strings"
)

//go:embed pins.txt
var pinTable string

// Pin is what gauntlet runs for one minor version of Kubernetes.
type Pin struct {
	// Kubernetes is conda-forge's release where it has the minor version, so that every download source gives the same one.
	Kubernetes Version
	// NodeImage is the tag and digest of kindest/node, which may be another patch release. It is empty if there is none.
	NodeImage string
}

// Pins lists the minor versions that gauntlet knows, oldest first.
func Pins() []Pin {
	var pins []Pin
	for line := range strings.Lines(pinTable) {
		number, image, _ := strings.Cut(strings.TrimSpace(line), " ")
		// Comments are no versions.
		if version, err := Parse(number); err == nil {
			pins = append(pins, Pin{Kubernetes: version, NodeImage: image})
		}
	}
	return pins
}

// NewestKubernetes is the last release whose rules gauntlet knows. A later minor version runs on those rules.
func NewestKubernetes() Version {
	pins := Pins()
	return pins[len(pins)-1].Kubernetes
}
