package scenario

import "github.com/gauntlet-e2e/gauntlet/framework/internal/yamlfile"

// The types in this file are the scenario format, key for key. scenario.schema.json describes the same keys.

const (
	apiVersion = "gauntlet/v1"
	kind       = "Scenario"
)

type scenarioSource struct {
	Position   yamlfile.Position
	APIVersion yamlfile.String `yaml:"apiVersion"`
	Kind       yamlfile.String `yaml:"kind"`
	Name       yamlfile.String `yaml:"name"`
	Summary    yamlfile.String `yaml:"summary"`
	Report     yamlfile.String `yaml:"report"`
	Cluster    clusterSource   `yaml:"cluster"`
	Deploy     []deploySource  `yaml:"deploy"`
	Cases      []caseSource    `yaml:"cases"`
}

type caseSource struct {
	Position yamlfile.Position
	Name     yamlfile.String `yaml:"name"`
	Summary  yamlfile.String `yaml:"summary"`
	Cluster  clusterSource   `yaml:"cluster"`
	Deploy   []deploySource  `yaml:"deploy"`
	Expect   expectSource    `yaml:"expect"`
}

type clusterSource struct {
	Kubernetes       yamlfile.String   `yaml:"kubernetes"`
	Profile          []yamlfile.String `yaml:"profile"`
	ExemptNamespaces []yamlfile.String `yaml:"exemptNamespaces"`
	AdmissionConfig  yamlfile.String   `yaml:"admissionConfig"`
	RKE2             productSource     `yaml:"rke2"`
	Rancher          productSource     `yaml:"rancher"`
}

type productSource struct {
	Version yamlfile.String `yaml:"version"`
}

type deploySource struct {
	Position  yamlfile.Position
	Name      yamlfile.String `yaml:"name"`
	Manifest  yamlfile.String `yaml:"manifest"`
	Component yamlfile.String `yaml:"component"`
	Version   yamlfile.String `yaml:"version"`
	Values    yamlfile.Node   `yaml:"values"`
	Namespace yamlfile.String `yaml:"namespace"`
}

type expectSource struct {
	Position   yamlfile.Position
	State      yamlfile.String   `yaml:"state"`
	Violations []violationSource `yaml:"violations"`
	// Warnings are written as violations are, or as plain text.
	Warnings []yamlfile.Node `yaml:"warnings"`
}

type violationSource struct {
	Position   yamlfile.Position
	Source     yamlfile.String   `yaml:"source"`
	Rule       yamlfile.String   `yaml:"rule"`
	Workload   yamlfile.String   `yaml:"workload"`
	Containers []yamlfile.String `yaml:"containers"`
	Message    yamlfile.String   `yaml:"message"`
}
