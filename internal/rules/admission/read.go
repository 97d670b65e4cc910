// Package admission reads and writes the API server's AdmissionConfiguration, and says which Pod Security policy holds in a namespace.
package admission

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// File is an AdmissionConfiguration, as kube-apiserver takes it.
type File struct {
	PodSecurity PodSecurity

	// EnforceAt is the position of the enforced level in the file, or of the configuration if that sets none.
	EnforceAt yamlfile.Position
	// apiVersion is the version of the user's PodSecurityConfiguration. Not every server reads every version.
	apiVersion yamlfile.String
	// otherPlugins are passed on as they are.
	otherPlugins []admissionPlugin
}

type admissionSource struct {
	Position   yamlfile.Position
	APIVersion yamlfile.String `yaml:"apiVersion"`
	Kind       yamlfile.String `yaml:"kind"`
	Plugins    []pluginSource  `yaml:"plugins"`
}

type pluginSource struct {
	Position      yamlfile.Position
	Name          yamlfile.String `yaml:"name"`
	Path          yamlfile.String `yaml:"path"`
	Configuration yamlfile.Node   `yaml:"configuration"`
}

type podSecuritySource struct {
	APIVersion yamlfile.String `yaml:"apiVersion"`
	Kind       yamlfile.String `yaml:"kind"`
	Defaults   struct {
		Enforce        yamlfile.String `yaml:"enforce"`
		EnforceVersion yamlfile.String `yaml:"enforce-version"`
		Audit          yamlfile.String `yaml:"audit"`
		AuditVersion   yamlfile.String `yaml:"audit-version"`
		Warn           yamlfile.String `yaml:"warn"`
		WarnVersion    yamlfile.String `yaml:"warn-version"`
	} `yaml:"defaults"`
	Exemptions struct {
		Usernames      []yamlfile.String `yaml:"usernames"`
		RuntimeClasses []yamlfile.String `yaml:"runtimeClasses"`
		Namespaces     []yamlfile.String `yaml:"namespaces"`
	} `yaml:"exemptions"`
}

// ReadFile reads a user's AdmissionConfiguration. It must configure PodSecurity, since a server that finds
// the plugin's name misspelt starts unhardened without a word. A plugin's path is read with readFile, relative to file.
func ReadFile(file string, readFile func(string) ([]byte, error)) (*File, error) {
	document, err := readOneDocument(file, readFile)
	if err != nil {
		return nil, err
	}
	source, err := yamlfile.Decode[admissionSource](document.Node)
	if source.Kind.Value != "AdmissionConfiguration" {
		return nil, document.Errorf("this is not an admission file; it needs kind: AdmissionConfiguration")
	}
	if err != nil {
		return nil, err
	}
	if known := []string{admissionAPIVersion, "apiserver.k8s.io/v1alpha1"}; !slices.Contains(known, source.APIVersion.Value) {
		return nil, cmp.Or(source.APIVersion.Position, source.Position).Wrap(suggest.Unknown("apiVersion", source.APIVersion.Value, known))
	}
	index := slices.IndexFunc(source.Plugins, func(plugin pluginSource) bool { return plugin.Name.Value == podSecurityPlugin })
	if index < 0 {
		return nil, document.Errorf("no plugin is named %q, so nothing would be enforced; add it, or check its spelling", podSecurityPlugin)
	}
	admission, err := readPodSecurityPlugin(source.Plugins[index], readFile)
	if err != nil {
		return nil, err
	}
	admission.otherPlugins, err = readOtherPlugins(document)
	return admission, err
}

func readOneDocument(file string, readFile func(string) ([]byte, error)) (yamlfile.Document, error) {
	data, err := readFile(file)
	if err != nil {
		return yamlfile.Document{}, err
	}
	documents, err := yamlfile.Documents(file, data)
	if err != nil {
		return yamlfile.Document{}, err
	}
	if len(documents) != 1 {
		return yamlfile.Document{}, yamlfile.Position{File: file, Line: 1}.Errorf("this file holds %d documents; it needs exactly one", len(documents))
	}
	return documents[0], nil
}

func readOtherPlugins(document yamlfile.Document) ([]admissionPlugin, error) {
	encoded, err := document.JSON()
	if err != nil {
		return nil, err
	}
	var config admissionConfig
	if err := json.Unmarshal(encoded, &config); err != nil {
		return nil, document.Wrap(err)
	}
	// Plugins that are configured by a path are dropped: the path does not exist on the cluster's host, and no profile turns them on.
	return slices.DeleteFunc(config.Plugins, func(plugin admissionPlugin) bool {
		return plugin.Name == podSecurityPlugin || len(plugin.Configuration) == 0 || namesKubeconfig(plugin.Configuration)
	}), nil
}

var kubeconfigKeyPattern = regexp.MustCompile(`(?i)kubeConfigFile`)

// namesKubeconfig reports whether a plugin's configuration names a kubeconfig. A kubeconfig can name a program to run for
// logging in, so a scenario could use it to make the API server run any program on this machine.
func namesKubeconfig(configuration json.RawMessage) bool {
	// Decode first, so that JSON escapes cannot hide the key.
	var settings any
	return json.Unmarshal(configuration, &settings) != nil || kubeconfigKeyPattern.MatchString(fmt.Sprint(settings))
}

func readPodSecurityPlugin(plugin pluginSource, readFile func(string) ([]byte, error)) (*File, error) {
	node := plugin.Configuration
	if !node.IsSet() && !plugin.Path.IsSet() {
		return nil, plugin.Position.Errorf("%s has no settings; give it a configuration or a path", podSecurityPlugin)
	}
	if !node.IsSet() {
		document, err := readOneDocument(plugin.Path.Resolve(plugin.Path.Value), readFile)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, plugin.Path.Errorf("%w; a relative path starts at this file", err)
		}
		if err != nil {
			return nil, err
		}
		node = document.Node
	}
	source, err := yamlfile.Decode[podSecuritySource](node)
	if err != nil {
		return nil, err
	}
	if source.Kind.Value != podSecurityKind || !source.APIVersion.IsSet() {
		return nil, node.Errorf("the configuration needs apiVersion: %sv1beta1 and kind: %s", podSecurityGroup, podSecurityKind)
	}
	settings, err := source.settings()
	return &File{PodSecurity: settings, apiVersion: source.APIVersion, EnforceAt: cmp.Or(source.Defaults.Enforce.Position, node.Position)}, err
}

func (s podSecuritySource) settings() (PodSecurity, error) {
	enforce, enforceErr := readPolicy(s.Defaults.Enforce, s.Defaults.EnforceVersion)
	audit, auditErr := readPolicy(s.Defaults.Audit, s.Defaults.AuditVersion)
	warn, warnErr := readPolicy(s.Defaults.Warn, s.Defaults.WarnVersion)
	faults := []error{enforceErr, auditErr, warnErr}
	for _, namespace := range s.Exemptions.Namespaces {
		if err := manifest.ValidateNamespace(namespace.Value); err != nil {
			faults = append(faults, namespace.Wrap(err))
		}
	}
	return PodSecurity{
		Enforce: enforce, Audit: audit, Warn: warn,
		ExemptNamespaces:     yamlfile.Values(s.Exemptions.Namespaces),
		ExemptUsernames:      yamlfile.Values(s.Exemptions.Usernames),
		ExemptRuntimeClasses: yamlfile.Values(s.Exemptions.RuntimeClasses),
	}, errors.Join(faults...)
}

var policyVersionPattern = regexp.MustCompile(`^(?:latest|v1\.(?:0|[1-9]\d*))$`)

func readPolicy(level, version yamlfile.String) (Policy, error) {
	policy := Policy{Level: cmp.Or(Level(level.Value), LevelPrivileged), Version: cmp.Or(version.Value, latest)}
	if !slices.Contains(levels(), policy.Level) {
		return Policy{}, level.Wrap(suggest.Unknown("level", level.Value, levels()))
	}
	if !policyVersionPattern.MatchString(policy.Version) {
		return Policy{}, version.Errorf("%q is not a policy version; write latest, or one like v1.30", version.Value)
	}
	return policy, nil
}
