package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/engine"
)

// checkNodeHost checks what nodes in containers need of this machine. With no engine, the providers' own lines say so.
func checkNodeHost(ctx context.Context) []doctorCheck {
	found, err := engine.Find(ctx)
	if err != nil {
		return nil
	}
	machine, err := found.Machine(ctx)
	if err != nil {
		return []doctorCheck{{Name: "engine", Status: checkMissing, Detail: err.Error()}}
	}
	return append([]doctorCheck{checkEngineMachine(found, machine)}, checkInotify(os.DirFS("/proc/sys/fs/inotify"))...)
}

func checkEngineMachine(name engine.Engine, machine engine.Machine) doctorCheck {
	// This is what a server of RKE2 asks for.
	const leastMB = 4000
	check := doctorCheck{Name: "engine", Status: checkMissing}
	switch {
	case machine.IsRootless:
		check.Detail = fmt.Sprintf("%s is rootless, and gauntlet's nodes have run only in an engine that has root; name one with DOCKER_HOST", name)
	case machine.MemoryMB < leastMB:
		check.Detail = fmt.Sprintf("%s has %d MB, and RKE2 or Rancher needs %d; give its machine more memory", name, machine.MemoryMB, leastMB)
	default:
		check.Status = checkOK
		check.Detail = fmt.Sprintf("%s, with %d MB", name, machine.MemoryMB)
	}
	return check
}

// checkInotify compares the kernel's limits with those that kind advises for several nodes. It has nothing to say on macOS.
func checkInotify(limits fs.FS) (checks []doctorCheck) {
	for _, limit := range []struct {
		name  string
		least int
	}{{"max_user_instances", 512}, {"max_user_watches", 524288}} {
		text, _ := fs.ReadFile(limits, limit.name)
		if value, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && value < limit.least {
			checks = append(checks, doctorCheck{Name: "inotify", Status: checkMissing, Detail: fmt.Sprintf(
				"%s is %d, so several nodes at once may fail with \"too many open files\"; run sudo sysctl fs.inotify.%[1]s=%[3]d", limit.name, value, limit.least)})
		}
	}
	return checks
}
