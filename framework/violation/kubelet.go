package violation

import (
	"regexp"
	"strings"
)

var (
	kubeletContainerPattern = regexp.MustCompile(`, container: ([\w-]+)\)`)
	kernelFlagPattern       = regexp.MustCompile(`[Ii]nvalid kernel flag: ([\w/.-]+), expected value: -?\d+, actual value: -?\d+`)
)

// FromKubelet reads the message with which a kubelet would not admit a pod, or would not create its container.
// It returns nothing for one that is no violation, such as a missing Secret.
func FromKubelet(message string) []Violation {
	for _, known := range []struct{ text, rule string }{
		{"container has runAsNonRoot and image will run as root", "runAsNonRoot"},
		{"container's runAsUser breaks non-root policy", "runAsNonRoot"},
		{"container has runAsNonRoot and image has non-numeric user", "nonNumericUser"},
		{"forbidden sysctl: ", "sysctlForbidden"},
		{"Cannot enforce AppArmor", "appArmor"},
	} {
		if strings.Contains(message, known.text) {
			found := Violation{Source: Kubelet, Rule: known.rule, Message: message}
			if match := kubeletContainerPattern.FindStringSubmatch(message); match != nil {
				found.Containers = []string{match[1]}
			}
			return []Violation{found}
		}
	}
	return nil
}

// FromNodeStart reads the log of RKE2, or of a kubelet, that would not run on the node that it found.
func FromNodeStart(log string) []Violation {
	found := FromRKE2(log)
	for line := range strings.Lines(log) {
		for _, match := range kernelFlagPattern.FindAllStringSubmatch(line, -1) {
			found = append(found, Violation{Source: CIS, Rule: "sysctl:" + strings.ReplaceAll(match[1], "/", "."), Message: strings.TrimSpace(line)})
		}
	}
	return Set(found)
}
