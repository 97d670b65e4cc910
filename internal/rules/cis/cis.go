// Package cis reads the messages with which RKE2 in CIS mode, or a hardened kubelet, refuses to start on a node.
package cis

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// The rules of the source CIS. All others are named "sysctl:NAME".
const (
	RKE2Profile = "profile"
	EtcdUser    = "etcd-user"
)

// RKE2's sentences, and in KernelFlag the kubelet's. $1, $2 and $3 stand for values.
const (
	BadProfile        = badProfile + " flag"
	OldProfile        = "cis-$1 " + oldProfile + " use 'cis' instead."
	UnprotectedKernel = "--protect-kernel-defaults " + needsFlag + "$1"
	NoEtcdUser        = "missing required: $1: unknown $1 etcd"
	KernelParameter   = badParameter + "$1=$2 - expected $3"
	KernelFlag        = "invalid kernel flag: $1, expected value: $2, actual value: $3"
)

const (
	badProfile   = "invalid value provided for --profile"
	oldProfile   = "profile is deprecated. Please"
	needsFlag    = "must be true when using --profile"
	badParameter = "invalid kernel parameter value "
)

var (
	kernelFlagPattern = regexp.MustCompile(`[Ii]nvalid kernel flag: ([\w/.-]+), expected value: `)
	// On a terminal, logrus writes the level and the seconds since the start.
	fatalPattern       = regexp.MustCompile(`level=fatal msg=("(?:[^"\\]|\\.)*"?|\S+)|FATA\[\d+\] *(.*)`)
	rke2SysctlPattern  = regexp.MustCompile(badParameter + `([\w.]+)=`)
	etcdUserPattern    = regexp.MustCompile(`missing required:? (?:user|group): unknown (?:user|group) etcd`)
	rke2ProfilePattern = regexp.MustCompile(badProfile + "|" + regexp.QuoteMeta(oldProfile) + "|" + needsFlag)
)

// IsRKE2Fatal reports whether a line of RKE2's log is the fatal one after which it exits.
func IsRKE2Fatal(line string) bool {
	return fatalPattern.MatchString(line)
}

// FromRKE2 reads the fatal lines of RKE2's log. Only its checks of the CIS profile are violations.
// Any other reason is a fault of the machine or the configuration.
func FromRKE2(log string) []violation.Violation {
	var found []violation.Violation
	for _, match := range fatalPattern.FindAllStringSubmatch(log, -1) {
		message := match[1] + match[2]
		if unquoted, err := strconv.Unquote(message); err == nil {
			message = unquoted
		}
		message = strings.TrimSpace(message)
		for _, rule := range rke2Rules(message) {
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

// FromNodeStart reads the log of RKE2, or of a kubelet, that refused to start on its node.
func FromNodeStart(log string) []violation.Violation {
	found := FromRKE2(log)
	for line := range strings.Lines(log) {
		found = append(found, kernelFlags(strings.TrimSpace(line))...)
	}
	return violation.Set(found)
}

// FromNodeCheck reads one complaint of RKE2 or of a kubelet about its node, without the log line around it.
func FromNodeCheck(message string) []violation.Violation {
	found := kernelFlags(message)
	for _, rule := range rke2Rules(message) {
		found = append(found, violation.Violation{Source: violation.CIS, Rule: rule, Message: message})
	}
	return violation.Set(found)
}

func kernelFlags(message string) (found []violation.Violation) {
	for _, match := range kernelFlagPattern.FindAllStringSubmatch(message, -1) {
		found = append(found, violation.Violation{Source: violation.CIS, Rule: "sysctl:" + strings.ReplaceAll(match[1], "/", "."), Message: message})
	}
	return found
}

// HostSysctls returns the kernel-wide sysctls that a kubelet checks or overwrites, with the values that it wants.
// A node sees these values unless a scenario chooses others. It never sees the host's.
func HostSysctls() map[string]string {
	return map[string]string{
		"kernel.keys.root_maxbytes": "25000000",
		"kernel.keys.root_maxkeys":  "1000000",
		"kernel.panic":              "10",
		"kernel.panic_on_oops":      "1",
		"vm.overcommit_memory":      "1",
		"vm.panic_on_oom":           "0",
	}
}
