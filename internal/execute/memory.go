package execute

import (
	"context"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
)

// availableMB returns the machine's free memory, or the container's limit in root's cgroup files if that is lower.
// If neither can be read, there is no bound.
func availableMB(root fs.FS) int64 {
	available := int64(math.MaxInt32)
	if machine, err := mem.VirtualMemory(); err == nil && machine.Total > 0 {
		available = int64(machine.Available >> 20)
	}
	for _, file := range []string{"sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := fs.ReadFile(root, file)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			available = min(available, limit>>20)
		}
	}
	return max(available, 1)
}

// confined is a provider whose clusters have less memory than this machine may have.
type confined interface {
	MemoryMB(ctx context.Context) (int64, error)
}

// withinProviders lowers the available memory to that of any provider that a group uses. One that does not answer is left to fail its cases.
func withinProviders(ctx context.Context, available int64, providers []cluster.Provider, groups []plan.Group) int64 {
	for _, provider := range providers {
		isUsed := slices.ContainsFunc(groups, func(group plan.Group) bool { return group.Provider == provider.Name() })
		if asked, isConfined := provider.(confined); isConfined && isUsed {
			if megabytes, err := asked.MemoryMB(ctx); err == nil {
				available = min(available, megabytes)
			}
		}
	}
	return available
}
