package psa

import (
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

var (
	// A value is a quoted word, a sysctl or a port in a list, or fixed words that say which of a rule's fields is at fault.
	valuePattern = regexp.MustCompile(`"([^" ]+)"|\b(host(?:Network|PID|IPC))\b|\b((?:user|role) may not be set|runAsNonRoot=(?:true|false))`)
	portsPattern = regexp.MustCompile(` hostPorts? (\d+(?:, \d+)*)`)
	// The containers are a violation's own field, and what a rule demands is the same for every pod.
	noValuePattern = regexp.MustCompile(`containers? (?:"[^"]+"(?:, )?)+|to "RuntimeDefault"(?: or "Localhost")?`)
)

// Values returns what a violation's message says was refused, such as capabilities, ports or volumes.
// If the message ends inside the last of them, that one ends in three dots.
func Values(v violation.Violation) (values []string) {
	detail := Detail(v)
	switch v.Rule {
	case sysctls().ID:
		values = specimen.Captures(sysctlPattern, detail)
	case hostPorts().ID:
		values = specimen.Captures(numberPattern, specimen.Captures(portsPattern, detail)...)
	default:
		for _, match := range valuePattern.FindAllStringSubmatch(noValuePattern.ReplaceAllString(detail, ""), -1) {
			values = append(values, match[1]+match[2]+match[3])
		}
		return values
	}
	if last := len(values) - 1; last >= 0 && strings.HasSuffix(v.Message, detail) && strings.HasSuffix(strings.TrimRight(detail, "./"), values[last]) {
		values[last] += "..."
	}
	return values
}
