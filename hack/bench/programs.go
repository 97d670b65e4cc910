package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
)

// bench has the programs, and a folder in which they run.
type bench struct {
	dir                                string
	chainsaw, kind, kubectl, apiServer string
}

const kubernetes = "1.30"

// nodeVersion is that of the sandbox's node image.
func nodeVersion() release.Version {
	version, _ := release.Kubernetes(release.FallbackKubernetes) // the default is valid
	return version
}

// newBench finds the peers beside this program.
func newBench(ctx context.Context) (*bench, error) {
	self, selfErr := os.Executable()
	cache, cacheErr := os.UserCacheDir()
	version, versionErr := release.Kubernetes(kubernetes)
	if err := errors.Join(selfErr, cacheErr, versionErr); err != nil {
		return nil, err
	}
	store := asset.Store{Cache: cmp.Or(os.Getenv("GAUNTLET_CACHE"), filepath.Join(cache, "gauntlet")), Offline: true}
	binaries, err := store.Kubernetes(ctx, version, []string{"kube-apiserver"}, nil)
	clients, clientsErr := store.Kubernetes(ctx, nodeVersion(), []string{"kubectl"}, nil)
	if err = errors.Join(err, clientsErr); err != nil {
		return nil, err
	}
	b := &bench{
		chainsaw: filepath.Join(filepath.Dir(self), "chainsaw"), kind: filepath.Join(filepath.Dir(self), "kind"),
		kubectl: filepath.Join(clients, "kubectl"), apiServer: filepath.Join(binaries, "kube-apiserver"),
	}
	if b.dir, err = os.MkdirTemp("", "gauntlet-bench-"); err != nil {
		return nil, err
	}
	return b, b.writeInputs()
}

// call is one run of a program, with the exit status and output that it must end with.
type call struct {
	arguments []string
	status    int
	// says must be in its output.
	says       string
	kubeconfig string
	// weigh turns on measuring the program's memory, which costs a little time.
	weigh bool
}

func (b *bench) run(ctx context.Context, c call) (measured cost, output []byte, _ error) {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, c.arguments[0], c.arguments[1:]...)
	command.Dir = b.dir
	command.Stdout = &stdout
	command.Stderr = &stderr
	command.Env = append(os.Environ(), "KUBECONFIG="+cmp.Or(c.kubeconfig, filepath.Join(b.dir, "kind.kubeconfig")))
	began := time.Now()
	if err := command.Start(); err != nil {
		return measured, nil, err
	}
	running, stop := context.WithCancel(ctx)
	var weighing sync.WaitGroup
	if c.weigh {
		weighing.Go(func() { measured.megabytes = peakMegabytes(running, command.Process.Pid) })
	}
	_ = command.Wait() // the status is looked at below
	elapsed := time.Since(began)
	stop()
	weighing.Wait()
	measured.time = elapsed
	if all := stdout.String() + stderr.String(); command.ProcessState.ExitCode() != c.status || !strings.Contains(all, c.says) {
		return measured, nil, fmt.Errorf("%q was to end with %d and %q, and ended with %s: %s", c.arguments, c.status, c.says, command.ProcessState, all[max(len(all)-2000, 0):])
	}
	return measured, stdout.Bytes(), nil
}

// timed returns the work of running the programs in turn.
func (b *bench) timed(calls ...call) task {
	return func(ctx context.Context) (total cost, _ error) {
		var faults []error
		// Run every call even after a failure or an interrupt, since the last may be a clean-up.
		for _, c := range calls {
			measured, _, err := b.run(context.WithoutCancel(ctx), c)
			total = cost{total.time + measured.time, max(total.megabytes, measured.megabytes)}
			faults = append(faults, err)
		}
		return total, errors.Join(append(faults, ctx.Err())...)
	}
}

// onKept does some work on a new cluster from gauntlet up, whose start and end are not timed.
func (b *bench) onKept(work func(ledger.Record) task) task {
	return func(ctx context.Context) (cost, error) {
		var record ledger.Record
		_, output, err := b.run(ctx, call{arguments: []string{"gauntlet", "up", "--kubernetes", kubernetes, "-o", "json"}})
		if err = cmp.Or(err, json.Unmarshal(output, &record)); err != nil {
			return cost{}, err
		}
		measured, err := work(record)(ctx)
		_, _, downErr := b.run(context.WithoutCancel(ctx), call{arguments: []string{"gauntlet", "down", record.Name}})
		return measured, errors.Join(err, downErr)
	}
}

var peakPattern = regexp.MustCompile(`(?s)^Name:\s+gauntlet\n.*VmHWM:\s+(\d+)`)

// peakMegabytes adds up the peak memory of a gauntlet process and its workers, until the context ends. A worker includes its etcd.
func peakMegabytes(ctx context.Context, pid int) (total int) {
	peaks := map[string]int{}
	for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
		pids := []string{strconv.Itoa(pid)}
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is well formed
		for _, list := range lists {
			children, _ := os.ReadFile(list) // a thread may have ended
			pids = append(pids, strings.Fields(string(children))...)
		}
		for _, one := range pids {
			status, _ := os.ReadFile("/proc/" + one + "/status") // so may a process
			if match := peakPattern.FindSubmatch(status); match != nil {
				peaks[one], _ = strconv.Atoi(string(match[1]))
			}
		}
	}
	for _, kilobytes := range peaks {
		total += kilobytes / 1024
	}
	return total
}
