package profile

import (
	_ "embed"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// PSP is the PodSecurityPolicy set-up of RKE2's CIS mode, up to Kubernetes 1.24.
type PSP struct {
	// ExemptNamespaces are those whose service accounts may use the unrestricted policy.
	ExemptNamespaces []string `json:"exemptNamespaces"`
}

//go:embed rke2-psp.yaml.tmpl
var pspTemplate string

// Objects returns what must be created in a new cluster to put the profile in force.
func (p Profile) Objects() ([]manifest.Object, error) {
	if p.PSP == nil {
		return nil, nil
	}
	return manifest.Render("profile "+string(RKE2CIS), pspTemplate, p.PSP)
}
