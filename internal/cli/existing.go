package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/existing"
)

// existingFlags name the user's own cluster.
type existingFlags struct {
	kubeconfig, context string
	// existingVersion is known once the cluster has been asked.
	existingVersion release.Version
}

func (e *existingFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&e.kubeconfig, "kubeconfig", "", "`file` with the cluster for --provider existing; KUBECONFIG is never read")
	flags.StringVar(&e.context, "context", "", "`name` of that cluster's context; the current one is never assumed")
}

// useExisting returns the user's own cluster as the only candidate if it is chosen, and otherwise those given.
func (f *executionFlags) useExisting(command *cobra.Command, settings *execute.Settings, candidates []cluster.Provider) ([]cluster.Provider, error) {
	own := existing.Provider{Kubeconfig: f.kubeconfig, Context: f.context}
	if f.provider != own.Name() {
		if own != (existing.Provider{}) {
			return nil, errors.New("--kubeconfig and --context are for a cluster of your own; add --provider existing")
		}
		return candidates, nil
	}
	for _, flag := range []string{"keep", "images", "stand-ins"} {
		if command.Flags().Changed(flag) {
			return nil, fmt.Errorf("--%s does not go with --provider existing, which leaves your cluster as it was; leave it out", flag)
		}
	}
	_, err := own.Config()
	if err == nil {
		own.Kubeconfig, err = filepath.Abs(own.Kubeconfig)
	}
	if err != nil {
		return nil, err
	}
	if f.existingVersion, err = own.Version(command.Context()); err != nil {
		return nil, exit.Untested(err)
	}
	// Every group is the same cluster.
	settings.Existing = own
	settings.Timeouts.Cleanup = execute.ExistingCleanup
	f.parallel = 1
	return []cluster.Provider{own}, nil
}
