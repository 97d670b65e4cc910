package profile

import (
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// rke2Exemptions lists the namespaces that RKE2's CIS mode exempts, from 1.25 on.
func rke2Exemptions(rke2 release.RKE2) []string {
	const cis, compliance = "cis-operator-system", "compliance-operator-system"
	version := rke2.Kubernetes
	switch {
	case !version.AtLeast(1, 25, 2):
		return []string{"kube-system", cis}
	// The operator's new namespace was backported to each maintained minor version.
	case version.Reached(release.V(1, 33, 10), release.V(1, 34, 6), release.V(1, 35, 3)):
		return []string{"kube-system", compliance, "tigera-operator"}
	case version.Minor == 32 && (version.Patch > 13 || version.Patch == 13 && rke2.Revision >= 2):
		return []string{"kube-system", cis, compliance, "tigera-operator"}
	default:
		return []string{"kube-system", cis, "tigera-operator"}
	}
}

// rancherExemptions lists the namespaces that Rancher's template rancher-restricted exempts.
// The zero version stands for the newest.
func rancherExemptions(rancher release.Version) ([]string, error) {
	changes := []struct {
		since          release.Version
		added, removed []string
	}{
		{since: release.V(2, 7, 2), added: []string{
			"cattle-csp-adapter-system", "cattle-epinio-system", "cattle-externalip-system", "cattle-fleet-system",
			"cattle-gatekeeper-system", "cattle-istio-system", "cattle-logging-system", "cattle-monitoring-system",
			"cattle-neuvector-system", "cattle-sriov-system", "cattle-system", "cattle-ui-plugin-system",
			"cattle-windows-gmsa-system", "cis-operator-system", "ingress-nginx", "istio-system", "kube-system",
			"longhorn-system", "rancher-alerting-drivers", "tigera-operator",
		}},
		{since: release.V(2, 7, 7), added: []string{"cattle-fleet-local-system", "cattle-provisioning-capi-system"}},
		{since: release.V(2, 12, 0), added: []string{"compliance-operator-system"}},
		{since: release.V(2, 13, 0), added: []string{"cattle-turtles-system"}},
		{since: release.V(2, 14, 0), removed: []string{"cattle-provisioning-capi-system"}},
	}
	var exempt []string
	for _, change := range changes {
		if rancher == (release.Version{}) || rancher.Compare(change.since) >= 0 {
			exempt = slices.DeleteFunc(append(exempt, change.added...), func(name string) bool {
				return slices.Contains(change.removed, name)
			})
		}
	}
	if exempt == nil {
		return nil, fmt.Errorf("the profile %s does not exist in Rancher %s; use %s or later",
			RancherRestricted, rancher, changes[0].since)
	}
	return exempt, nil
}
