package runner

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/observe"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// addNotReached says of each workload that was stopped which of this cluster's layers have yet to see its pods.
func (r *caseRun) addNotReached(findings []observe.Finding) {
	applied := r.deployment.Current()
	for i := range findings {
		finding := &findings[i]
		ref, err := manifest.ParseRef(finding.Workload.Workload)
		if err != nil || len(finding.Violations) == 0 {
			continue
		}
		layers := r.layersIn(ref.Namespace, applied)
		index := slices.IndexFunc(applied, func(one deploy.Applied) bool { return one.Refusal != "" && one.Object.ID() == ref.String() })
		switch {
		case index < 0 || ref.Kind == "Pod":
			finding.NotReached = violation.After(finding.Violations, layers)
		// The object that would have made the pods was refused itself.
		case applied[index].Object.Role() == manifest.Workload:
			finding.NotReached = layers
		}
	}
}

// layersIn lists what can refuse a pod in a namespace, in the order in which a pod meets them.
func (r *caseRun) layersIn(namespace string, applied []deploy.Applied) []violation.Source {
	hardening := r.current.profile
	var labels map[string]string
	kinds := map[string]bool{}
	for _, one := range applied {
		if one.Stored.Body == nil {
			continue
		}
		kinds[one.Object.Body.GetKind()] = true
		if one.Object.Role() == manifest.Namespace && one.Object.Namespace() == namespace {
			labels = one.Stored.Body.GetLabels()
		}
	}
	has := map[violation.Source]bool{
		violation.PSP:     hardening.PSP != nil,
		violation.SCC:     hardening.OpenShift != nil && !hardening.OpenShift.Exempts(namespace, labels),
		violation.PSA:     hardening.PodSecurity != nil && hardening.PodSecurity.EnforcedIn(namespace, labels).Level != profile.LevelPrivileged,
		violation.VAP:     len(hardening.Policies) > 0 || kinds["ValidatingAdmissionPolicyBinding"],
		violation.Webhook: kinds["ValidatingWebhookConfiguration"],
		violation.Kubelet: r.runsPods(),
		violation.Runtime: r.runsPods(),
		violation.SELinux: hardening.Has(profile.SELinux),
	}
	return slices.DeleteFunc(violation.Layers(), func(layer violation.Source) bool { return !has[layer] })
}
