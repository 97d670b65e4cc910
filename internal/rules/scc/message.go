package scc

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
)

// Webhook is the name under which gauntlet serves its model of OpenShift's admission.
const Webhook = "scc.gauntlet.invalid"

var (
	sccRefusalPattern = regexp.MustCompile(`(?s)is forbidden: unable to validate against any security context constraint: (.*)`)
	// These entries name no field of the pod.
	sccAsidePattern         = regexp.MustCompile("provider \"[^\"]*\": Forbidden: not usable by user or serviceaccount|no access to scc/restricted: Forbidden")
	seccompContainerPattern = regexp.MustCompile(`container\.seccomp\.security\.alpha\.kubernetes\.io/([a-z0-9-]+)\]?: `)
)

// WithoutOwnWebhook makes a message of the model's read as OpenShift's own, whose admission is no webhook.
func WithoutOwnWebhook(message string) string {
	return strings.Replace(message, `admission webhook "`+Webhook+`" denied the request: `, "", 1)
}

// FromRefusal returns what any of the SCCs that could be used found wrong.
func FromRefusal(message string) []violation.Violation {
	match := sccRefusalPattern.FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	list := strings.Trim(sccAsidePattern.ReplaceAllString(match[1], ""), "[], \n")
	if !fielderror.Pattern.MatchString(list) && (list == "" || sccAsidePattern.MatchString(match[1])) {
		return []violation.Violation{{Source: violation.SCC, Rule: fielderror.NoneUsable, Message: message}}
	}
	found := fielderror.Violations(violation.SCC, list, message)
	if index := slices.IndexFunc(found, func(v violation.Violation) bool { return v.Rule == "seccomp" }); index >= 0 {
		var names []string
		for _, named := range seccompContainerPattern.FindAllStringSubmatch(list, -1) {
			names = append(names, named[1])
		}
		found[index].Containers = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	return found
}
