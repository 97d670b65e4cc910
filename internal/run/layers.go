package run

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// addNotReached records, for each refused workload, which of the cluster's layers never saw its pods.
func (g *guard) addNotReached(findings []observe.Finding) {
	kinds := map[string]bool{}
	labels := map[string]map[string]string{}
	refused := map[string]manifest.Role{}
	for _, one := range g.deployment.Current() {
		if one.Refusal != "" {
			refused[one.Object.ID()] = one.Object.Role()
		}
		if one.Stored.Body == nil {
			continue
		}
		kinds[one.Object.Body.GetKind()] = true
		if one.Object.Role() == manifest.Namespace {
			labels[one.Object.Namespace()] = one.Stored.Body.GetLabels()
		}
	}
	for i := range findings {
		finding := &findings[i]
		ref, err := manifest.ParseRef(finding.Workload.Workload)
		if err != nil || len(finding.Violations) == 0 {
			continue
		}
		layers := g.layersIn(ref.Namespace, labels[ref.Namespace], kinds)
		switch role, isRefused := refused[ref.String()]; {
		case finding.IsHeard:
			finding.NotReached = slices.DeleteFunc(rules.LayersNotReached(finding.Violations, layers), func(layer violation.Source) bool { return layer == violation.Webhook })
		case !isRefused || ref.Kind == "Pod":
			finding.NotReached = rules.LayersNotReached(finding.Violations, layers)
		// The object that would have made the pods was refused itself.
		case role == manifest.Workload:
			finding.NotReached = layers
		}
	}
}

// layersIn lists what can refuse a pod in a namespace, in the order in which a pod meets them. The kinds are those of the case's objects.
func (g *guard) layersIn(namespace string, labels map[string]string, kinds map[string]bool) []violation.Source {
	hardening := g.Profile
	has := map[violation.Source]bool{
		violation.PSP:     hardening.PSP != nil,
		violation.SCC:     hardening.OpenShift != nil && !hardening.OpenShift.Exempts(namespace, labels),
		violation.PSA:     hardening.PodSecurity != nil && hardening.PodSecurity.EnforcedIn(namespace, labels).Level != admission.LevelPrivileged,
		violation.VAP:     slices.ContainsFunc(hardening.Policies, vap.IsPolicyOrBinding) || kinds["ValidatingAdmissionPolicyBinding"],
		violation.Webhook: kinds["ValidatingWebhookConfiguration"] || g.Engines.RunsAny(),
		violation.Kubelet: g.RunsPods(),
		violation.Runtime: g.RunsPods(),
		violation.SELinux: hardening.Has(profile.SELinux),
	}
	return slices.DeleteFunc(rules.Layers(), func(layer violation.Source) bool { return !has[layer] })
}
