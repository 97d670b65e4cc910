package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/input/environment"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/guest"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
)

// clusterFlags belong to the commands that start clusters.
type clusterFlags struct {
	provider, artifacts, images, guest string
	rke2Files, rke2Image               string
	standIns, guestNetwork             bool
}

func (c *clusterFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&c.provider, "provider", provider.Auto, "`name` of the provider; auto takes the cheapest that can prove each case")
	flags.StringVar(&c.artifacts, "artifacts", "artifacts", "`folder` for results, evidence and logs")
	flags.StringVar(&c.images, "images", "", "`folder` of image archives to load on the nodes (GAUNTLET_IMAGES)")
	flags.BoolVar(&c.standIns, "stand-ins", false, "replace a known image that cannot be had by one that only stays up")
	flags.StringVar(&c.guest, "guest", "", "`folder` of your own guest image for the provider vm (GAUNTLET_GUEST)")
	flags.BoolVar(&c.guestNetwork, "guest-network", false, "let the guest of the provider vm reach all that this machine can")
	flags.StringVar(&c.rke2Files, "rke2-files", "", "`folder` with a release of RKE2, as for an air-gapped install (GAUNTLET_RKE2_FILES)")
	flags.StringVar(&c.rke2Image, "rke2-image", "", "`image` with systemd and iptables, for the nodes of the provider rke2")
	completeWith(command, "provider", provider.Names())
}

// settings returns what a worker needs, and the providers to choose from.
func (c *clusterFlags) settings(command *cobra.Command) (execute.Settings, []cluster.Provider, error) {
	assets, err := given(command).Assets()
	if err != nil {
		return execute.Settings{}, nil, err
	}
	images := image.Options{StandIns: c.standIns, Offline: assets.Offline}
	if images.Dir, err = given(command).Folder("images"); err == nil && images.Dir != "" {
		err = image.CheckDir(images.Dir)
	}
	if err != nil {
		return execute.Settings{}, nil, err
	}
	if assets.RKE2Folder, err = given(command).Folder("rke2-files"); err != nil {
		return execute.Settings{}, nil, err
	}
	chosen := provider.Config{Assets: assets, RKE2Image: c.rke2Image}
	if chosen.Guest, err = c.guestOptions(command, assets); err != nil {
		return execute.Settings{}, nil, err
	}
	candidates, err := chosen.Named(c.provider)
	return execute.Settings{Config: chosen, Images: images, Ledger: ledger.Ledger(environment.StateDir(assets)), Artifacts: c.artifacts}, candidates, err
}

func (c *clusterFlags) guestOptions(command *cobra.Command, assets asset.Store) (vm.Options, error) {
	if c.guestNetwork && assets.Offline {
		return vm.Options{}, errors.New("--guest-network does not go with --offline or GAUNTLET_OFFLINE; leave one out")
	}
	folder, err := given(command).Folder("guest")
	if err == nil && folder != "" {
		_, err = guest.Image(folder).Kubernetes()
	}
	return vm.Options{Image: guest.Image(folder), Network: c.guestNetwork}, err
}
