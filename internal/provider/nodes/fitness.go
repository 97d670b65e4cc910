package nodes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// Obstacle is something about this machine that a provider's nodes may fail on.
type Obstacle struct {
	// Problem is what is wrong, and Remedy how to mend it.
	Problem, Remedy string
	// IsCertain is set if no cluster can start.
	IsCertain bool
}

func (o Obstacle) Error() string {
	return o.Problem + "; " + o.Remedy
}

// Examiner is a provider that can tell, without starting a cluster, what would get in the way of one.
type Examiner interface {
	Examine(ctx context.Context, kubernetes release.Version) ([]Obstacle, error)
}

// Stocked is a provider that can tell whether it can get what the nodes of a version are made from.
type Stocked interface {
	// CheckStock returns an error that wraps asset.ErrUnavailable if it cannot. Any patch release will do.
	CheckStock(ctx context.Context, kubernetes release.Version) error
}

// RefuseUnfit returns an error if a cluster is bound to fail, so that nobody waits for that.
func RefuseUnfit(ctx context.Context, provider Examiner, kubernetes release.Version) error {
	obstacles, err := provider.Examine(ctx, kubernetes)
	for _, obstacle := range obstacles {
		if obstacle.IsCertain {
			err = errors.Join(err, obstacle)
		}
	}
	return err
}

// hopelessShare says that with less than a third of what it takes, a cluster cannot start.
const hopelessShare = 3

// Demand is what one cluster of a provider takes.
type Demand struct {
	MemoryMB, DiskMB int64
	// NeedsRoot is set if it cannot run in a rootless engine.
	NeedsRoot bool
}

// ExamineEngine compares a demand with the machine of the engine that is installed.
func ExamineEngine(ctx context.Context, demand Demand, kubernetes release.Version) ([]Obstacle, error) {
	found, err := engine.Find(ctx)
	if err != nil {
		return nil, err
	}
	machine, err := found.Machine(ctx)
	if err != nil {
		return nil, err
	}
	obstacles := slices.Concat(demand.againstMemory(machine), demand.againstDisk(machine), demand.againstPrivilege(machine), againstCgroups(machine, kubernetes))
	if machine.IsHere {
		obstacles = append(obstacles, againstInotify(os.DirFS("/proc/sys/fs/inotify"))...)
	}
	return obstacles, nil
}

func (d Demand) againstMemory(machine engine.Machine) []Obstacle {
	withServer := d.MemoryMB + product.ServerMemoryMB
	if machine.MemoryMB >= withServer {
		return nil
	}
	remedy := "add memory, or raise the limit under Resources in Docker Desktop's settings"
	if machine.Engine == engine.Podman {
		remedy = fmt.Sprintf("add memory, or run `podman machine set --memory %d`", withServer+d.MemoryMB)
	}
	problem := fmt.Sprintf("%s has %d MB of memory, and a cluster takes %d", machine.Engine, machine.MemoryMB, d.MemoryMB)
	if machine.MemoryMB >= d.MemoryMB {
		problem = fmt.Sprintf("%s has %d MB of memory, which is enough unless a case starts a Rancher server: that takes %d with its cluster", machine.Engine, machine.MemoryMB, withServer)
	}
	return []Obstacle{{Problem: problem, Remedy: remedy, IsCertain: machine.MemoryMB < d.MemoryMB/hopelessShare}}
}

func (d Demand) againstDisk(machine engine.Machine) []Obstacle {
	if !machine.IsHere || machine.FreeDiskMB >= d.DiskMB {
		return nil
	}
	return []Obstacle{{
		Problem: fmt.Sprintf("%s has %d MB free, and a cluster takes %d", machine.Folder, machine.FreeDiskMB, d.DiskMB),
		Remedy:  fmt.Sprintf("make room, for example with `%s system prune`", machine.Engine), IsCertain: machine.FreeDiskMB < d.DiskMB/hopelessShare,
	}}
}

func (d Demand) againstPrivilege(machine engine.Machine) []Obstacle {
	if !machine.IsRootless {
		return nil
	}
	remedy := "run `docker context use default`"
	if machine.Engine == engine.Podman {
		remedy = "run gauntlet with sudo, or on macOS `podman machine set --rootful`"
	}
	// kind refuses a rootless engine on cgroup v1.
	if d.NeedsRoot || !machine.HasCgroupV2 {
		return []Obstacle{{Problem: fmt.Sprintf("%s is rootless, and these nodes need root", machine.Engine), Remedy: remedy, IsCertain: true}}
	}
	return []Obstacle{{Problem: fmt.Sprintf("%s is rootless, and gauntlet's nodes have never run that way", machine.Engine), Remedy: remedy}}
}

func againstCgroups(machine engine.Machine, kubernetes release.Version) []Obstacle {
	switch {
	case machine.HasCgroupV2 && !kubernetes.AtLeast(1, 19, 0):
		return []Obstacle{{
			Problem: fmt.Sprintf("the kubelet of %s cannot run on cgroup v2", kubernetes.Series()), Remedy: "use --kubernetes 1.19 or later", IsCertain: true,
		}}
	case !machine.HasCgroupV2 && kubernetes.AtLeast(1, 35, 0):
		return []Obstacle{{
			Problem: fmt.Sprintf("this is cgroup v1, on which the kubelet of %s runs only because gauntlet turns off its refusal", kubernetes.Series()),
			Remedy:  "boot with systemd.unified_cgroup_hierarchy=1, or use --kubernetes 1.34",
		}}
	default:
		return nil
	}
}

// againstInotify compares the kernel's limits with those that kind advises for several nodes.
func againstInotify(limits fs.FS) (obstacles []Obstacle) {
	for _, limit := range []struct {
		name  string
		least int
	}{{"max_user_instances", 512}, {"max_user_watches", 524288}} {
		text, _ := fs.ReadFile(limits, limit.name)
		if value, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && value < limit.least {
			obstacles = append(obstacles, Obstacle{
				Problem: fmt.Sprintf("inotify's %s is %d, so several nodes at once may fail with \"too many open files\"", limit.name, value),
				Remedy:  fmt.Sprintf("run `sudo sysctl fs.inotify.%s=%d`", limit.name, limit.least),
			})
		}
	}
	return obstacles
}
