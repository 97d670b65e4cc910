package kubelet

import (
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// A seccomp profile is named from the kubelet's folder on, since that folder differs between nodes.
var valuePattern = regexp.MustCompile(`sysctl: "([\w./-]+)"|(with host \w+) enabled|profile "(?:[^"]*?/seccomp/)?([^"]+)"|non-numeric user \(([^()]+)\)|and (image) will|(runAsUser) breaks`)

// Values returns what a violation's message says was refused: a sysctl, a seccomp profile, an image's user, or where the root user comes from.
func Values(v violation.Violation) (values []string) {
	for _, match := range valuePattern.FindAllStringSubmatch(v.Message, -1) {
		for _, value := range match[1:] {
			if value != "" {
				values = append(values, value)
			}
		}
	}
	return values
}
