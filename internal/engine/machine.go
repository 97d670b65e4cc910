package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"
)

// Machine is where an engine runs its containers. On macOS that is a virtual machine with less memory than the host.
type Machine struct {
	Engine      Engine
	MemoryMB    int64
	IsRootless  bool
	HasCgroupV2 bool
	// IsHere is set if it is this machine. Only then are Folder, where the engine keeps its data, and FreeDiskMB known.
	IsHere     bool
	Folder     string
	FreeDiskMB int64
}

// Machine asks the engine about its machine.
func (e Engine) Machine(ctx context.Context) (Machine, error) {
	format := "{{.MemTotal}}|v{{.CgroupVersion}}|{{.SecurityOptions}}|{{.Name}}|{{.DockerRootDir}}"
	if e == Podman {
		format = "{{.Host.MemTotal}}|{{.Host.CgroupsVersion}}|{{if .Host.Security.Rootless}}name=rootless{{end}}|{{.Host.Hostname}}|{{.Store.GraphRoot}}"
	}
	answer, err := e.Ask(ctx, "info", "--format", format)
	parts := strings.SplitN(answer, "|", 5)
	bytes, _ := strconv.ParseInt(parts[0], 10, 64)
	// Some clients print zeros and succeed when they reach no daemon.
	if err != nil || bytes == 0 || len(parts) < 5 {
		return Machine{}, fmt.Errorf("%s does not answer; start it, and check that `%s info` works: %w", e, e, cmp.Or(err, errors.New("it names no memory")))
	}
	machine := Machine{Engine: e, MemoryMB: bytes >> 20, HasCgroupV2: parts[1] == "v2", IsRootless: strings.Contains(parts[2], "name=rootless")}
	if here, _ := os.Hostname(); here == parts[3] {
		if usage, err := disk.UsageWithContext(ctx, parts[4]); err == nil {
			machine.IsHere = true
			machine.Folder = parts[4]
			machine.FreeDiskMB = int64(usage.Free >> 20)
		}
	}
	return machine, nil
}
