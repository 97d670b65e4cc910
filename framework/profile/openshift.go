package profile

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// OpenShift is the admission by SecurityContextConstraints of one release.
type OpenShift struct {
	Release          release.Version `json:"release"`
	ExemptNamespaces []string        `json:"exemptNamespaces"`
}

// Exempts reports whether the pods of a namespace are left alone.
func (o OpenShift) Exempts(namespace string, labels map[string]string) bool {
	runLevel := labels["openshift.io/run-level"]
	return slices.Contains(o.ExemptNamespaces, namespace) || o.Release.Major >= 4 && (runLevel == "0" || runLevel == "1")
}

func (p Profile) openShift(request Request) *OpenShift {
	// 4.17 ships Kubernetes 1.30.
	const minorsApart = 13
	settings := &OpenShift{ExemptNamespaces: sorted.Set([]string{"kube-system"}, request.ExemptNamespaces)}
	switch {
	case p.Has(OpenShift311):
		settings.Release = release.V(3, 11, 0)
	case p.Has(OpenShift4):
		settings.Release = release.V(4, request.Kubernetes.Minor-minorsApart, 0)
	default:
		return nil
	}
	return settings
}
