package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
)

// useKept makes the cluster that --cluster names the only candidate.
func (f *executionFlags) useKept(command *cobra.Command, e *execution) error {
	if f.cluster == "" {
		return nil
	}
	if command.Flags().Changed("keep") || f.provider != autoProvider && f.provider != (local.Provider{}).Name() {
		return errors.New("--cluster names a local cluster that is kept already; leave --keep and --provider out")
	}
	records, err := e.settings.Ledger.Records()
	if err == nil {
		records, err = selectKept(records, []string{f.cluster})
	}
	switch {
	case err != nil:
		return fmt.Errorf("--cluster: %w", err)
	case records[0].Provider != (local.Provider{}).Name() || records[0].Group == "":
		return fmt.Errorf("--cluster: %s is not a local cluster from gauntlet up; start one, or use this one with --provider existing", f.cluster)
	case !records[0].OwnerLives():
		return untested(fmt.Errorf("the cluster %s has died; run gauntlet clean, and start another", f.cluster))
	}
	e.kept, e.settings.Kept.Kubeconfig = records[0], records[0].Kubeconfig
	e.candidates = []cluster.Provider{e.settings.Kept}
	return nil
}

// checkKept keeps a case from passing on a cluster that is not the one that it asks for.
func (e *execution) checkKept(planned planner.Plan) error {
	for _, group := range planned.Groups {
		if e.kept.Name != "" && group.Name != e.kept.Group {
			return fmt.Errorf("%s is for another cluster (%s, with its exemptions and settings) than %s (%s); give gauntlet up the same flags or the same case",
				group.Cases[0].ID(), group.Title(), e.kept.Name, e.kept.Title)
		}
	}
	return nil
}
