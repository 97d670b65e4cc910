package cis

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// The rules of the source CIS that have no sysctl's name in them.
const (
	RKE2Profile = "profile"
	EtcdUser    = "etcd-user"
)

var (
	// On a terminal, logrus writes the level and the seconds since the start.
	fatalPattern       = regexp.MustCompile(`level=fatal msg=("(?:[^"\\]|\\.)*"?|\S+)|FATA\[\d+\] *(.*)`)
	rke2SysctlPattern  = regexp.MustCompile(`invalid kernel parameter value ([\w.]+)=`)
	etcdUserPattern    = regexp.MustCompile(`missing required:? (?:user|group): unknown (?:user|group) etcd`)
	rke2ProfilePattern = regexp.MustCompile(`invalid value provided for --profile|profile is deprecated\. Please|must be true when using --profile`)
	// These are faults of the network or of the machine, and no refusal.
	mishapPattern = regexp.MustCompile(`(?i)failed to (?:pull|get CA certs)|dial tcp|no such host|i/o timeout|deadline exceeded|no space left|too many open files`)
)

// IsRKE2Fatal reports whether RKE2 ends with this line of its log.
func IsRKE2Fatal(line string) bool {
	return fatalPattern.MatchString(line)
}

// FromRKE2 reads the fatal lines of RKE2's log. One that gives no reason, or tells of a failed download or the like, is no violation.
func FromRKE2(log string) []violation.Violation {
	var found []violation.Violation
	for _, match := range fatalPattern.FindAllStringSubmatch(log, -1) {
		message := match[1] + match[2]
		if unquoted, err := strconv.Unquote(message); err == nil {
			message = unquoted
		}
		message = strings.TrimSpace(message)
		rules := rke2Rules(message)
		if len(rules) == 0 && message != "" && !mishapPattern.MatchString(message) {
			rules = []string{violation.Unknown}
		}
		for _, rule := range rules {
			found = append(found, violation.Violation{Source: violation.CIS, Rule: rule, Message: message})
		}
	}
	return violation.Set(found)
}

func rke2Rules(message string) (rules []string) {
	for _, sysctl := range rke2SysctlPattern.FindAllStringSubmatch(message, -1) {
		rules = append(rules, "sysctl:"+sysctl[1])
	}
	if etcdUserPattern.MatchString(message) {
		rules = append(rules, EtcdUser)
	}
	if rke2ProfilePattern.MatchString(message) {
		rules = append(rules, RKE2Profile)
	}
	return rules
}

// Explain says in a sentence what a rule means.
func Explain(rule string) string {
	if name, isSysctl := strings.CutPrefix(rule, "sysctl:"); isSysctl {
		return "The host's " + name + " is not what a hardened kubelet requires, and the kubelet may not set it."
	}
	return map[string]string{
		RKE2Profile: "This release of RKE2 does not take that CIS profile; its name, and the flags that it needs, differ between releases.",
		EtcdUser:    "In CIS mode RKE2 requires a user and a group named etcd on the host.",
	}[rule]
}
