package cli

import (
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/existing"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kept"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kind"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/rke2"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm"
)

const autoProvider = "auto"

// providerSettings are what the providers are made from.
type providerSettings struct {
	Assets    asset.Store       `json:"assets"`
	Guest     vm.Options        `json:"guest"`
	RKE2Image string            `json:"rke2Image,omitempty"`
	Existing  existing.Provider `json:"existing"`
	Kept      kept.Provider     `json:"kept"`
}

// providers are those that auto chooses from, cheapest first.
func (s providerSettings) providers() []cluster.Provider {
	return []cluster.Provider{
		local.Provider{Assets: s.Assets},
		kind.Provider{Assets: s.Assets},
		vm.Provider{Assets: s.Assets, Options: s.Guest},
		rke2.Provider{Assets: s.Assets, Image: s.RKE2Image},
	}
}

func providerNames() []string {
	names := []string{autoProvider}
	for _, provider := range (providerSettings{}).providers() {
		names = append(names, provider.Name())
	}
	return append(names, existing.Provider{}.Name())
}

// providersNamed returns the one provider of that name, or for auto all but the user's own cluster.
func (s providerSettings) providersNamed(name string) ([]cluster.Provider, error) {
	all := s.providers()
	if s.Kept.Kubeconfig != "" {
		all = []cluster.Provider{s.Kept}
	}
	if name == autoProvider {
		return all, nil
	}
	for _, provider := range append(all, s.Existing) {
		if provider.Name() == name {
			return []cluster.Provider{provider}, nil
		}
	}
	return nil, fmt.Errorf("--provider: unknown provider %q; use one of %s", name, strings.Join(providerNames(), ", "))
}
