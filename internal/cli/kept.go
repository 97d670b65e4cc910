package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
)

// useKept makes the cluster that --cluster names the only candidate.
func (f *executionFlags) useKept(command *cobra.Command, e *execute.Execution) error {
	if f.cluster == "" {
		return nil
	}
	if command.Flags().Changed("keep") || f.provider != provider.Auto && f.provider != e.Settings.Kept.Name() {
		return errors.New("--cluster names a local cluster that is kept already; leave --keep and --provider out")
	}
	records, err := e.Settings.Ledger.Records()
	if err == nil {
		records, err = selectKept(records, []string{f.cluster})
	}
	switch {
	case err != nil:
		return fmt.Errorf("--cluster: %w", err)
	case records[0].Provider != e.Settings.Kept.Name() || records[0].Group == "":
		return fmt.Errorf("--cluster: %s is not a local cluster from gauntlet up; start one, or use this one with --provider existing", f.cluster)
	case !records[0].OwnerLives():
		return exit.Untested(fmt.Errorf("the cluster %s has died; run gauntlet clean, and start another", f.cluster))
	}
	e.Kept = records[0]
	e.Settings.Kept.Kubeconfig = records[0].Kubeconfig
	e.Candidates = []cluster.Provider{e.Settings.Kept}
	return nil
}
