package main

import (
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/kind"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
)

const autoProvider = "auto"

// providers are listed cheapest first.
func providers(assets asset.Store) []cluster.Provider {
	return []cluster.Provider{local.Provider{Assets: assets}, kind.Provider{Assets: assets}}
}

func providerNames() []string {
	names := []string{autoProvider}
	for _, provider := range providers(asset.Store{}) {
		names = append(names, provider.Name())
	}
	return names
}

// providersNamed returns the one provider of that name, or all of them for auto.
func providersNamed(name string, assets asset.Store) ([]cluster.Provider, error) {
	all := providers(assets)
	if name == autoProvider {
		return all, nil
	}
	for _, provider := range all {
		if provider.Name() == name {
			return []cluster.Provider{provider}, nil
		}
	}
	return nil, fmt.Errorf("--provider: unknown provider %q; use one of %s", name, strings.Join(providerNames(), ", "))
}
