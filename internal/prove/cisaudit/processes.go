package cisaudit

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

//go:embed scripts/processes.sh
var processesScript string

// restartBound is for a component to come back. The controllers exit when the API server is away for long.
const restartBound = 45 * time.Second

// readProcesses returns the named programs that run on a machine, by name.
func readProcesses(ctx context.Context, machine cluster.Machine, names ...string) (map[string]component, error) {
	ctx, cancel := timeout.Within(ctx, restartBound, "finding the cluster's components")
	defer cancel()
	var running map[string]component
	err := timeout.Poll(ctx, func(ctx context.Context) error {
		listing, err := machine.Exec(ctx, strings.NewReader(processesScript), "sh", "-s")
		if err != nil {
			return timeout.Final(fmt.Errorf("listing processes: %w", err))
		}
		running = parseProcesses(string(listing))
		for _, name := range names {
			if _, ok := running[name]; !ok {
				return fmt.Errorf("%s is not running", name)
			}
		}
		return nil
	})
	return running, err
}

func parseProcesses(listing string) map[string]component {
	running := map[string]component{}
	for record := range strings.SplitSeq(listing, "\x1e") {
		// A process that has ended has no arguments.
		if fields := strings.Split(strings.TrimSuffix(record, "\x00"), "\x00"); len(fields) > 1 {
			name := path.Base(fields[1])
			running[name] = component{name: name, pid: fields[0], settings: parseFlags(fields[2:])}
		}
	}
	return running
}

// parseFlags reads arguments as the components do: the last of a repeated flag counts, but lists add up.
func parseFlags(arguments []string) map[string]string {
	lists := []string{enabledPlugins, disabledPlugins, authorizers, "--feature-gates", "--tls-cipher-suites"}
	flags := map[string]string{}
	for i, argument := range arguments {
		if !strings.HasPrefix(argument, "-") {
			continue
		}
		name, value, hasValue := strings.Cut(argument, "=")
		name = "--" + strings.TrimLeft(name, "-")
		switch {
		case hasValue:
		case i+1 < len(arguments) && !strings.HasPrefix(arguments[i+1], "-"):
			value = arguments[i+1]
		default:
			value = "true"
		}
		if flags[name] != "" && slices.Contains(lists, name) {
			value = flags[name] + "," + value
		}
		flags[name] = value
	}
	return flags
}

// file returns where the node sees the file that a flag names, through the process's own mounts, or "" with no such flag.
func (c component) file(flag string) string {
	if c.settings[flag] == "" {
		return ""
	}
	return path.Join("/proc", c.pid, "root", c.settings[flag])
}
