package repro

import (
	"go.yaml.in/yaml/v3"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

// The types below are the part of the scenario format that a reproduction needs.

type scenarioFile struct {
	APIVersion string      `yaml:"apiVersion"`
	Kind       string      `yaml:"kind"`
	Name       string      `yaml:"name"`
	Summary    string      `yaml:"summary"`
	Cases      []caseEntry `yaml:"cases"`
}

type caseEntry struct {
	Name    string       `yaml:"name"`
	Summary string       `yaml:"summary"`
	Cluster clusterEntry `yaml:"cluster"`
	Step    stepEntry    `yaml:",inline"`
	Steps   []stepEntry  `yaml:"steps,omitempty"`
}

type clusterEntry struct {
	Kubernetes       string    `yaml:"kubernetes,omitempty"`
	Profile          []string  `yaml:"profile,flow"`
	ExemptNamespaces []string  `yaml:"exemptNamespaces,flow,omitempty"`
	Policies         []string  `yaml:"policies,flow,omitempty"`
	RKE2             rke2Entry `yaml:"rke2,omitempty"`
	Node             nodeEntry `yaml:"node,omitempty"`
}

type rke2Entry struct {
	Version  string `yaml:"version,omitempty"`
	EtcdUser *bool  `yaml:"etcdUser,omitempty"`
	Config   struct {
		Profile     string   `yaml:"profile,omitempty"`
		IsProtected *bool    `yaml:"protect-kernel-defaults,omitempty"`
		APIServer   []string `yaml:"kube-apiserver-arg,omitempty"`
	} `yaml:"config,omitempty"`
}

type nodeEntry struct {
	Sysctls map[string]string `yaml:"sysctls,omitempty"`
	Files   map[string]File   `yaml:"files,omitempty"`
	SELinux struct {
		Mode      string   `yaml:"mode,omitempty"`
		DontAudit *bool    `yaml:"dontaudit,omitempty"`
		Modules   []string `yaml:"modules,flow,omitempty"`
	} `yaml:"selinux,omitempty"`
}

type stepEntry struct {
	Patch  *patchEntry   `yaml:"patch,omitempty"`
	Delete *patchEntry   `yaml:"delete,omitempty"`
	Deploy []deployEntry `yaml:"deploy,omitempty"`
	Expect *expectEntry  `yaml:"expect,omitempty"`
}

type deployEntry struct {
	Manifest  string       `yaml:"manifest"`
	Namespace string       `yaml:"namespace,omitempty"`
	Patches   []patchEntry `yaml:"patches,omitempty"`
}

type patchEntry struct {
	Object string     `yaml:"object"`
	With   *yaml.Node `yaml:"with,omitempty"`
}

type expectEntry struct {
	State      result.State         `yaml:"state,omitempty"`
	Violations []scenariofile.Entry `yaml:"violations,omitempty"`
}
