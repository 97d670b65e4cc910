package profile

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// OpenShift configures admission by SecurityContextConstraints, as one OpenShift release does it.
type OpenShift struct {
	Release          release.Version `json:"release"`
	ExemptNamespaces []string        `json:"exemptNamespaces"`
}

// Exempts reports whether the pods of a namespace skip SCC admission.
func (o OpenShift) Exempts(namespace string, labels map[string]string) bool {
	runLevel := labels["openshift.io/run-level"]
	return slices.Contains(o.ExemptNamespaces, namespace) || o.Release.Major >= 4 && (runLevel == "0" || runLevel == "1")
}

func (p Profile) openShift(request Request) *OpenShift {
	settings := &OpenShift{ExemptNamespaces: sorted.Set([]string{"kube-system"}, request.ExemptNamespaces)}
	switch {
	case p.Has(OpenShift311):
		settings.Release = release.V(3, 11, 0)
	case p.Has(OpenShift4):
		settings.Release = scc.ReleaseOf(request.Kubernetes)
	default:
		return nil
	}
	return settings
}

// Kinds returns the API kinds that the profile adds to those of Kubernetes.
func (p Profile) Kinds() (kinds []schema.GroupVersionKind) {
	if p.OpenShift == nil {
		return nil
	}
	for _, api := range scc.OtherAPIs(p.OpenShift.Release) {
		kinds = append(kinds, api.WithVersion("v1"))
	}
	return append(kinds, schema.GroupVersionKind{Group: scc.Group, Version: "v1", Kind: scc.Kind})
}
