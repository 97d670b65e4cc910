// Package rules turns the messages of hardened clusters into violations, and says what each means and how to fix it.
// Live refusals and pasted ones go through the same functions. Each source has a folder below.
package rules

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/apparmor"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
)

// Sources lists every source.
func Sources() []violation.Source {
	return []violation.Source{
		violation.PSA, violation.PSP, violation.SCC, violation.SELinux, violation.CIS, violation.Kubelet, violation.Runtime,
		violation.Gatekeeper, violation.Kyverno, violation.VAP, violation.Webhook, violation.Network, violation.AppArmor,
	}
}

// RuleIDs lists the rules of a source. It returns nil for a source whose rules are named after the user's policies, types or sysctls.
func RuleIDs(source violation.Source) []string {
	var ids []string
	switch source {
	case violation.PSA:
		ids = psa.IDs()
	case violation.PSP, violation.SCC:
		for _, rule := range fielderror.Rules(source) {
			ids = append(ids, rule.ID)
		}
		ids = append(ids, fielderror.NoneUsable)
	case violation.Kubelet:
		for _, rule := range kubelet.Rules() {
			ids = append(ids, rule.ID)
		}
	case violation.Runtime:
		for _, rule := range runtime.Rules() {
			ids = append(ids, rule.ID)
		}
	default:
		return nil
	}
	return append(ids, violation.Unknown)
}

// Explain says in a sentence what a violation means.
func Explain(v violation.Violation) string {
	if v.Rule == violation.Unknown {
		return "gauntlet does not know this reason, or the message is cut before it; read the message."
	}
	switch v.Source {
	case violation.PSA:
		return "Pod Security " + psa.Lookup(v.Rule).Meaning + "."
	case violation.SCC:
		return fielderror.Explain("SCC", v)
	case violation.PSP:
		return fielderror.Explain("PodSecurityPolicy", v)
	case violation.SELinux:
		return selinux.Explain(v)
	case violation.CIS:
		return cis.Explain(v.Rule)
	case violation.Kubelet:
		return kubelet.Lookup(v.Rule).Meaning
	case violation.Runtime:
		return runtime.Explain(v.Rule)
	case violation.Gatekeeper:
		return "The object breaks Gatekeeper's constraint " + v.Rule + "."
	case violation.Kyverno:
		return "The object breaks Kyverno's rule " + v.Rule + "."
	case violation.VAP:
		return "The object breaks the ValidatingAdmissionPolicy " + v.Rule + "."
	case violation.Webhook:
		return "The admission webhook " + v.Rule + " denied the object."
	case violation.Network:
		return "The NetworkPolicy " + v.Rule + " drops a connection that the workload needs. It works once that connection is let through."
	case violation.AppArmor:
		return apparmor.Explain(v.Rule)
	default:
		return ""
	}
}

// RemedyFor returns the change to a pod's security context that ends a violation, if there is one.
func RemedyFor(v violation.Violation) (found remedy.Remedy, isKnown bool) {
	switch v.Source {
	case violation.PSA:
		found = psa.Lookup(v.Rule).Remedy
	case violation.PSP, violation.SCC:
		found = fielderror.Lookup(v).Remedy
	case violation.Kubelet:
		found = kubelet.Lookup(v.Rule).Remedy
	}
	return found, found.Apply != nil
}

// Layers lists what can refuse a pod, in the order in which it meets them. Webhook stands for Gatekeeper and Kyverno too.
func Layers() []violation.Source {
	return []violation.Source{violation.PSP, violation.SCC, violation.PSA, violation.VAP, violation.Webhook, violation.Kubelet, violation.Runtime, violation.SELinux}
}

// LayersNotReached returns those of the layers that a pod never reached, because these violations stopped it earlier.
func LayersNotReached(violations []violation.Violation, layers []violation.Source) []violation.Source {
	stop := len(Layers())
	for _, one := range violations {
		layer := one.Source
		switch layer {
		case violation.Gatekeeper, violation.Kyverno:
			layer = violation.Webhook
		// A running program meets the runtime and SELinux at the same time.
		case violation.Runtime:
			layer = violation.SELinux
		}
		if index := slices.Index(Layers(), layer); index >= 0 {
			stop = min(stop, index)
		}
	}
	return slices.DeleteFunc(slices.Clone(layers), func(layer violation.Source) bool { return slices.Index(Layers(), layer) <= stop })
}
