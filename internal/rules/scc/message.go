package scc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/webhook"
)

// Webhook is the name under which gauntlet serves its model of OpenShift's admission.
const Webhook = "scc.gauntlet.invalid"

const (
	// Opening comes before the list of errors in a refusal.
	Opening = "unable to validate against any security context constraint: "
	// NoAccessToRestricted stands in the place of a field's path, in the hint that the SCC "restricted" would admit the pod.
	NoAccessToRestricted = "no access to scc/restricted"
)

var (
	refusalPattern = regexp.MustCompile(`(?s)is forbidden: ` + Opening + `(.*)`)
	// noFieldPattern matches the entries of a refusal that name no field of the pod.
	noFieldPattern          = regexp.MustCompile(`provider "[^"]*": Forbidden: ` + fielderror.NotUsable + `|` + NoAccessToRestricted + `: Forbidden`)
	seccompContainerPattern = regexp.MustCompile(`container\.seccomp\.security\.alpha\.kubernetes\.io/([a-z0-9-]+)\]?: `)
)

// WithoutOwnWebhook removes the webhook's prefix from a refusal by the model, so that it reads as it would on OpenShift.
func WithoutOwnWebhook(message string) string {
	return strings.Replace(message, webhook.Denial(Webhook, ""), "", 1)
}

// FromRefusal returns the violations that any usable SCC found, or nothing if the refusal is not by SCCs.
func FromRefusal(message string) []violation.Violation {
	match := refusalPattern.FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	list := strings.Trim(noFieldPattern.ReplaceAllString(match[1], ""), "[], \n")
	if !fielderror.Pattern.MatchString(list) && (list == "" || noFieldPattern.MatchString(match[1])) {
		return []violation.Violation{{Source: violation.SCC, Rule: fielderror.NoneUsable, Message: message}}
	}
	found := fielderror.Violations(violation.SCC, list, message)
	if index := slices.IndexFunc(found, func(v violation.Violation) bool { return v.Rule == "seccomp" }); index >= 0 {
		var names []string
		for _, named := range seccompContainerPattern.FindAllStringSubmatch(list, -1) {
			names = append(names, named[1])
		}
		found[index].Containers = sorted.Set(names)
	}
	return found
}

// fault is one entry of a refusal, in OpenShift's words.
type fault string

func forbidden(path, detail string) []fault {
	return []fault{fault(path + ": Forbidden: " + detail)}
}

// invalid prints the value in Go's syntax, as OpenShift does up to 4.20.
func invalid[T string | bool | int32 | int64 | []int64](path string, value T, detail string) []fault {
	return []fault{fault(fmt.Sprintf("%s: Invalid value: %#v: %s", path, value, detail))}
}

func invalidIf(isSo bool, path, detail string) []fault {
	if isSo {
		return invalid(path, true, detail)
	}
	return nil
}

// aggregated prints the faults as Kubernetes prints an aggregate of errors.
func aggregated(faults []fault) string {
	var distinct []string
	for _, one := range faults {
		if !slices.Contains(distinct, string(one)) {
			distinct = append(distinct, string(one))
		}
	}
	if len(distinct) == 1 {
		return distinct[0]
	}
	return "[" + strings.Join(distinct, ", ") + "]"
}
