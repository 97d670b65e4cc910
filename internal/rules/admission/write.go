package admission

import (
	"encoding/json"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

const (
	admissionAPIVersion = "apiserver.config.k8s.io/v1"
	podSecurityPlugin   = "PodSecurity"
	podSecurityGroup    = "pod-security.admission.config.k8s.io/"
	podSecurityKind     = "PodSecurityConfiguration"
)

type admissionConfig struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Plugins    []admissionPlugin `json:"plugins"`
}

type admissionPlugin struct {
	Name          string          `json:"name"`
	Configuration json.RawMessage `json:"configuration"`
}

type podSecurityExemptions struct {
	Namespaces     []string `json:"namespaces,omitempty"`
	Usernames      []string `json:"usernames,omitempty"`
	RuntimeClasses []string `json:"runtimeClasses,omitempty"`
}

// podSecurityAPIVersions lists the versions of the configuration that a server reads, the preferred one first.
func podSecurityAPIVersions(kubernetes release.Version) []string {
	var versions []string
	for _, known := range []struct {
		version    string
		firstMinor int
	}{{"v1beta1", 23}, {"v1", 25}, {"v1alpha1", 22}} {
		if kubernetes.Minor >= known.firstMinor {
			versions = append(versions, podSecurityGroup+known.version)
		}
	}
	return versions
}

// Render returns the file as YAML for a version of Kubernetes, or an error if that version would not start with it.
func (f File) Render(kubernetes release.Version) (string, error) {
	versions := podSecurityAPIVersions(kubernetes)
	if len(versions) == 0 {
		return "", f.apiVersion.Errorf("Pod Security Admission does not exist on Kubernetes %s; use 1.22 or later", kubernetes.Series())
	}
	if f.apiVersion.IsSet() && !slices.Contains(versions, f.apiVersion.Value) {
		return "", f.apiVersion.Errorf("Kubernetes %s would not start with %s; use %s", kubernetes.Series(), f.apiVersion.Value, versions[0])
	}
	return f.renderAs(versions[0])
}

// RenderStable is Render with the stable version of the format, wherever the server reads that.
func (f File) RenderStable(kubernetes release.Version) (string, error) {
	if stable := podSecurityGroup + "v1"; slices.Contains(podSecurityAPIVersions(kubernetes), stable) {
		return f.renderAs(stable)
	}
	return f.Render(kubernetes)
}

func (f File) renderAs(apiVersion string) (string, error) {
	settings := f.PodSecurity
	configuration, err := json.Marshal(map[string]any{
		"apiVersion": apiVersion,
		"kind":       podSecurityKind,
		"defaults": map[string]any{
			"enforce": settings.Enforce.Level, "enforce-version": settings.Enforce.Version,
			"audit": settings.Audit.Level, "audit-version": settings.Audit.Version,
			"warn": settings.Warn.Level, "warn-version": settings.Warn.Version,
		},
		"exemptions": podSecurityExemptions{
			Namespaces: settings.ExemptNamespaces, Usernames: settings.ExemptUsernames, RuntimeClasses: settings.ExemptRuntimeClasses,
		},
	})
	if err != nil {
		return "", fmt.Errorf("encoding the Pod Security configuration: %w", err)
	}
	rendered, err := yaml.Marshal(admissionConfig{
		APIVersion: admissionAPIVersion,
		Kind:       "AdmissionConfiguration",
		Plugins:    append([]admissionPlugin{{Name: podSecurityPlugin, Configuration: configuration}}, f.otherPlugins...),
	})
	return string(rendered), err
}
