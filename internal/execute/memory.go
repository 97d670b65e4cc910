package execute

import (
	"io/fs"
	"math"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"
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
