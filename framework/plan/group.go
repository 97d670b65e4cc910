// Package plan describes a cluster and the cases that share it, as plain data.
package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// Group is one cluster and the cases that run on it.
type Group struct {
	// Name is the same from run to run, and is safe as a file name.
	Name     string `json:"name"`
	Provider string `json:"provider"`
	scenario.Cluster
	// NotModelled lists the entries of the profile's Modelled that this cluster really has, so that they are not imitated.
	NotModelled []string `json:"genuine,omitempty"`
	// SELinuxPolicy is known once the cluster runs, if its nodes have a real host's.
	SELinuxPolicy *result.SELinuxPolicy `json:"-"`
	// MemoryMB estimates the memory that the cluster needs.
	MemoryMB int             `json:"memoryMB,omitempty"`
	Cases    []scenario.Case `json:"cases"`
}

// Title describes the cluster to a person.
func (g Group) Title() string {
	return fmt.Sprintf("%s %s %s", g.Provider, g.Kubernetes, strings.Join(g.Profile.Labels(), "+"))
}

// Modelled lists the parts of a profile that are imitated on this cluster. A version that gauntlet does not know yet has the
// settings and the benchmark of the newest that it does.
func (g Group) Modelled(hardening profile.Profile) []string {
	modelled := slices.DeleteFunc(hardening.Modelled(), func(entry string) bool { return slices.Contains(g.NotModelled, entry) })
	if newest := release.NewestKubernetes(); g.Kubernetes.Minor > newest.Minor {
		modelled = append(modelled, "rules-of:"+newest.Series())
	}
	return modelled
}
