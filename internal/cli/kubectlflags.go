package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
)

// pluginName is the name under which kubectl runs this program for kubectl gauntlet.
const pluginName = "kubectl-gauntlet"

// kubectlFlags choose a cluster as kubectl does.
type kubectlFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	flags      *pflag.FlagSet
}

func (k *kubectlFlags) register(command *cobra.Command) {
	k.flags = pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	names.CurrentContext.Description = "`name` of the cluster's context (default the current one); kubectl's other flags, such as --as, work too"
	clientcmd.BindOverrideFlags(&k.overrides, k.flags, names)
	k.flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != names.CurrentContext.LongName })
	k.flags.StringVar(&k.kubeconfig, "kubeconfig", "", "`file` with the cluster (default KUBECONFIG, or ~/.kube/config)")
	command.Flags().AddFlagSet(k.flags)
}

// firstGiven returns the name of a flag that the user has set, or "".
func (k *kubectlFlags) firstGiven() (name string) {
	k.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = cmp.Or(name, flag.Name)
		}
	})
	return name
}

// load returns the connection and the name of its context. Unlike kubectl, it falls back on neither a pod's own cluster nor localhost.
func (k *kubectlFlags) load() (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	rules.MigrationRules = nil
	file, err := rules.Load()
	if err != nil {
		return nil, "", fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	name := cmp.Or(k.overrides.CurrentContext, file.CurrentContext)
	switch {
	case name == "" && k.overrides.ClusterInfo.Server == "":
		return nil, "", errors.New("there is no current context; name a cluster with --context or --kubeconfig, or name a dump")
	case name != "" && file.Contexts[name] == nil:
		return nil, "", fmt.Errorf("the kubeconfig: %w", suggest.Unknown("context", name, slices.Sorted(maps.Keys(file.Contexts))))
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, name, &k.overrides, rules).ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("the context %q is incomplete: %w", name, err)
	}
	return config, cmp.Or(name, "cluster"), nil
}
