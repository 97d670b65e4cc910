package execute

import (
	"io/fs"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var memAvailablePattern = regexp.MustCompile(`(?m)^MemAvailable: +(\d+) kB`)

// availableMB is the least of the machine's free memory and a container's limit. With neither to be read, there is no bound.
func availableMB(root fs.FS) int64 {
	available := int64(math.MaxInt32)
	info, _ := fs.ReadFile(root, "proc/meminfo")
	if match := memAvailablePattern.FindSubmatch(info); match != nil {
		kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
		available = kilobytes >> 10
	}
	for _, file := range []string{"sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := fs.ReadFile(root, file)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			available = min(available, limit>>20)
		}
	}
	return max(available, 1)
}
