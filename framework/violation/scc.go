package violation

import (
	"regexp"
	"slices"
	"strings"
)

// SCCWebhook is the name under which gauntlet serves its model of OpenShift's admission.
const SCCWebhook = "scc.gauntlet.invalid"

var (
	sccRefusalPattern = regexp.MustCompile(`(?s)is forbidden: unable to validate against any security context constraint: (.*)`)
	// These entries name no field of the pod.
	sccAsidePattern         = regexp.MustCompile("provider \"[^\"]*\": Forbidden: not usable by user or serviceaccount|no access to scc/restricted: Forbidden")
	seccompContainerPattern = regexp.MustCompile(`container\.seccomp\.security\.alpha\.kubernetes\.io/([a-z0-9-]+)\]?: `)
)

// withoutOwnWebhook makes a message of the model's read as OpenShift's own, whose admission is no webhook.
func withoutOwnWebhook(message string) string {
	return strings.Replace(message, `admission webhook "`+SCCWebhook+`" denied the request: `, "", 1)
}

// parseSCC returns what any of the SCCs that could be used found wrong.
func parseSCC(message string) []Violation {
	match := sccRefusalPattern.FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	list := strings.Trim(sccAsidePattern.ReplaceAllString(match[1], ""), "[], \n")
	if !fieldErrorPattern.MatchString(list) && (list == "" || sccAsidePattern.MatchString(match[1])) {
		return []Violation{{Source: SCC, Rule: NoneUsable, Message: message}}
	}
	found := fromFieldErrors(SCC, list, message)
	if index := slices.IndexFunc(found, func(v Violation) bool { return v.Rule == "seccomp" }); index >= 0 {
		var names []string
		for _, named := range seccompContainerPattern.FindAllStringSubmatch(list, -1) {
			names = append(names, named[1])
		}
		found[index].Containers = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	return found
}
