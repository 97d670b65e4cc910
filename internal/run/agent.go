package run

import (
	"context"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// Agent is one case's link to a server that manages clusters, and that writes the manifest of its own agent.
type Agent interface {
	// Register imports the cluster, and returns the agent's manifest and the controls that were run. A later call is for the same import.
	Register(ctx context.Context, wanted scenario.Import) ([]manifest.Object, []result.Control, error)
	// Is reports whether an object is the agent's workload.
	Is(object manifest.Object) bool
	// Confirm changes the state of an agent that is Ready if the server does not see it, and returns what it could not check.
	Confirm(ctx context.Context, agent *result.Workload) ([]result.NotChecked, error)
	// Traces returns an error if the server may have changed the cluster.
	Traces() error
	// Logs returns what can be read of the server's logs, by the name of their file.
	Logs(ctx context.Context) map[string]string
}
