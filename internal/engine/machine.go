package engine

import (
	"context"
	"fmt"
	"strings"
)

// Machine is where an engine runs its containers. On macOS that is a virtual machine with less memory than the host.
type Machine struct {
	MemoryMB   int64
	IsRootless bool
}

// Machine asks the engine about its machine.
func (e Engine) Machine(ctx context.Context) (Machine, error) {
	format := "{{.MemTotal}} {{.SecurityOptions}}"
	if e == Podman {
		format = "{{.Host.MemTotal}} {{if .Host.Security.Rootless}}name=rootless{{end}}"
	}
	answer, err := e.Ask(ctx, "info", "--format", format)
	if err != nil {
		return Machine{}, fmt.Errorf("%s does not answer; start it, and check that `%s info` works: %w", e, e, err)
	}
	var bytes int64
	// Some clients print zeros and succeed when they reach no daemon.
	if _, err := fmt.Sscan(answer, &bytes); err != nil || bytes == 0 {
		return Machine{}, fmt.Errorf("%s does not say how much memory it has; start it, and check that `%s info` works", e, e)
	}
	return Machine{MemoryMB: bytes >> 20, IsRootless: strings.Contains(answer, "name=rootless")}, nil
}
