// Package provider lists the providers of clusters. Each provider is in a folder of its own.
package provider

import (
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/existing"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kept"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kind"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/rke2"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm"
)

// Auto is the name that lets the planner choose a provider for each case.
const Auto = "auto"

// Config holds the settings of all providers.
type Config struct {
	Assets    asset.Store       `json:"assets"`
	Guest     vm.Options        `json:"guest"`
	RKE2Image string            `json:"rke2Image,omitempty"`
	Existing  existing.Provider `json:"existing"`
	Kept      kept.Provider     `json:"kept"`
}

// All lists the providers that Auto chooses from, cheapest first. To add one, give it a folder and a line here.
func (c Config) All() []cluster.Provider {
	return []cluster.Provider{
		local.Provider{Assets: c.Assets},
		kind.Provider{Assets: c.Assets},
		vm.Provider{Assets: c.Assets, Options: c.Guest},
		rke2.Provider{Assets: c.Assets, Image: c.RKE2Image},
	}
}

// Names lists the values that --provider accepts.
func Names() []string {
	names := []string{Auto}
	for _, provider := range (Config{}).All() {
		names = append(names, provider.Name())
	}
	return append(names, existing.Provider{}.Name())
}

// Named returns the provider of that name. For Auto it returns all of them except the user's own cluster.
func (c Config) Named(name string) ([]cluster.Provider, error) {
	all := c.All()
	if c.Kept.Kubeconfig != "" {
		all = []cluster.Provider{c.Kept}
	}
	if name == Auto {
		return all, nil
	}
	for _, provider := range append(all, c.Existing) {
		if provider.Name() == name {
			return []cluster.Provider{provider}, nil
		}
	}
	return nil, fmt.Errorf("--provider: unknown provider %q; use one of %s", name, strings.Join(Names(), ", "))
}

// ImageBuilder is a provider that can make the image of its nodes with no registry.
type ImageBuilder interface {
	PlanImage(bake.Request) (bake.Plan, error)
}

// ImageBuilderNames lists the providers that are ImageBuilders.
func ImageBuilderNames() (names []string) {
	for _, one := range (Config{}).All() {
		if _, builds := one.(ImageBuilder); builds {
			names = append(names, one.Name())
		}
	}
	return names
}

// ImageBuilderNamed returns the ImageBuilder of that name.
func ImageBuilderNamed(name string, assets asset.Store) (ImageBuilder, error) {
	for _, one := range (Config{Assets: assets}).All() {
		if builder, builds := one.(ImageBuilder); builds && one.Name() == name {
			return builder, nil
		}
	}
	return nil, fmt.Errorf("--provider: %q has no image; use %s", name, strings.Join(ImageBuilderNames(), " or "))
}
