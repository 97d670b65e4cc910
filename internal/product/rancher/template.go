package rancher

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// admissionTemplate is a PodSecurityAdmissionConfigurationTemplate, from which Rancher writes the admission file of a cluster.
type admissionTemplate struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Description   string `json:"description"`
	Configuration struct {
		Defaults   templateDefaults   `json:"defaults"`
		Exemptions templateExemptions `json:"exemptions"`
	} `json:"configuration"`
}

type templateDefaults struct {
	Enforce        admission.Level `json:"enforce"`
	EnforceVersion string          `json:"enforce-version"`
	Audit          admission.Level `json:"audit"`
	AuditVersion   string          `json:"audit-version"`
	Warn           admission.Level `json:"warn"`
	WarnVersion    string          `json:"warn-version"`
}

type templateExemptions struct {
	Namespaces     []string `json:"namespaces"`
	Usernames      []string `json:"usernames"`
	RuntimeClasses []string `json:"runtimeClasses"`
}

// WriteAdmissionTemplate returns the YAML of a template with the settings.
func WriteAdmissionTemplate(name, description string, settings admission.PodSecurity) ([]byte, error) {
	template := admissionTemplate{Description: description}
	template.TypeMeta = metav1.TypeMeta{APIVersion: "management.cattle.io/v3", Kind: "PodSecurityAdmissionConfigurationTemplate"}
	template.Metadata.Name = name
	template.Configuration.Defaults = templateDefaults{
		Enforce: settings.Enforce.Level, EnforceVersion: settings.Enforce.Version,
		Audit: settings.Audit.Level, AuditVersion: settings.Audit.Version,
		Warn: settings.Warn.Level, WarnVersion: settings.Warn.Version,
	}
	template.Configuration.Exemptions = templateExemptions{
		Namespaces:     append([]string{}, settings.ExemptNamespaces...),
		Usernames:      append([]string{}, settings.ExemptUsernames...),
		RuntimeClasses: append([]string{}, settings.ExemptRuntimeClasses...),
	}
	return yaml.Marshal(template)
}

// ReadAdmissionTemplate returns the settings that Rancher would put into the admission file for a template.
func ReadAdmissionTemplate(content []byte) (admission.PodSecurity, error) {
	var template admissionTemplate
	err := yaml.UnmarshalStrict(content, &template)
	defaults := template.Configuration.Defaults
	exemptions := template.Configuration.Exemptions
	return admission.PodSecurity{
		Enforce:          admission.Policy{Level: defaults.Enforce, Version: defaults.EnforceVersion},
		Audit:            admission.Policy{Level: defaults.Audit, Version: defaults.AuditVersion},
		Warn:             admission.Policy{Level: defaults.Warn, Version: defaults.WarnVersion},
		ExemptNamespaces: exemptions.Namespaces, ExemptUsernames: exemptions.Usernames, ExemptRuntimeClasses: exemptions.RuntimeClasses,
	}, err
}
