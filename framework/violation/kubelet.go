package violation

import (
	"regexp"
	"strings"
)

var (
	kubeletContainerPattern = regexp.MustCompile(`, container: ([\w-]+)\)`)
	kernelFlagPattern       = regexp.MustCompile(`[Ii]nvalid kernel flag: ([\w/.-]+), expected value: `)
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
		found = append(found, kernelFlags(strings.TrimSpace(line))...)
	}
	return Set(found)
}

// FromNodeCheck reads one complaint of RKE2 or of a kubelet about its node, without the log line around it.
func FromNodeCheck(message string) []Violation {
	found := kernelFlags(message)
	for _, rule := range rke2Rules(message) {
		found = append(found, Violation{Source: CIS, Rule: rule, Message: message})
	}
	return Set(found)
}

func kernelFlags(message string) (found []Violation) {
	for _, match := range kernelFlagPattern.FindAllStringSubmatch(message, -1) {
		found = append(found, Violation{Source: CIS, Rule: "sysctl:" + strings.ReplaceAll(match[1], "/", "."), Message: message})
	}
	return found
}
