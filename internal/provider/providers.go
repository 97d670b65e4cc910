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

const Auto = "auto"

// Config are what the providers are made from.
type Config struct {
	Assets    asset.Store       `json:"assets"`
	Guest     vm.Options        `json:"guest"`
	RKE2Image string            `json:"rke2Image,omitempty"`
	Existing  existing.Provider `json:"existing"`
	Kept      kept.Provider     `json:"kept"`
}

// All are those that auto chooses from, cheapest first.
func (s Config) All() []cluster.Provider {
	return []cluster.Provider{
		local.Provider{Assets: s.Assets},
		kind.Provider{Assets: s.Assets},
		vm.Provider{Assets: s.Assets, Options: s.Guest},
		rke2.Provider{Assets: s.Assets, Image: s.RKE2Image},
	}
}

func Names() []string {
	names := []string{Auto}
	for _, provider := range (Config{}).All() {
		names = append(names, provider.Name())
	}
	return append(names, existing.Provider{}.Name())
}

// Named returns the one provider of that name, or for auto all but the user's own cluster.
func (s Config) Named(name string) ([]cluster.Provider, error) {
	all := s.All()
	if s.Kept.Kubeconfig != "" {
		all = []cluster.Provider{s.Kept}
	}
	if name == Auto {
		return all, nil
	}
	for _, provider := range append(all, s.Existing) {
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

// ImageBuilderNames lists the providers that can.
func ImageBuilderNames() (names []string) {
	for _, one := range (Config{}).All() {
		if _, builds := one.(ImageBuilder); builds {
			names = append(names, one.Name())
		}
	}
	return names
}

// ImageBuilderNamed returns one of them.
func ImageBuilderNamed(name string, assets asset.Store) (ImageBuilder, error) {
	for _, one := range (Config{Assets: assets}).All() {
		if builder, builds := one.(ImageBuilder); builds && one.Name() == name {
			return builder, nil
		}
	}
	return nil, fmt.Errorf("--provider: %q has no image; use %s", name, strings.Join(ImageBuilderNames(), " or "))
}
