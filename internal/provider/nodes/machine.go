package nodes

import (
	"context"

	"github.com/gauntlet-e2e/gauntlet/internal/engine"
)

// InEngine is embedded by a provider whose nodes are containers.
type InEngine struct{}

// MemoryMB is how much memory the nodes of all clusters can have together.
func (InEngine) MemoryMB(ctx context.Context) (int64, error) {
	found, err := engine.Find(ctx)
	if err != nil {
		return 0, err
	}
	machine, err := found.Machine(ctx)
	return machine.MemoryMB, err
}
