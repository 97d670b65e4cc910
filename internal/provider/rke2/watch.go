package rke2

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

// refusal is a log line in which RKE2 or its kubelet refuses to run on a node.
type refusal struct{ node, line string }

func (r refusal) Error() string {
	return "RKE2 refused to start on " + r.node + ": " + r.line
}

func (refusal) Unwrap() error {
	return cluster.ErrNodeRefused
}

// mostKubeletExits allows for a kubelet that starts before what it needs. RKE2 would restart it for ever, every five seconds.
const mostKubeletExits = 3

// watch copies the logs of RKE2 and its kubelet until the cluster ends, and detects failures in them. The unit's state would
// not show a failure, because systemd restarts it for ever.
func (c *rke2Cluster) watch(n *node) error {
	var lastLine string
	var kubeletExits int
	var lastKubeletLine atomic.Pointer[string]
	readUnit := func(line string) {
		switch {
		case n.stopping.Load():
			n.stopping.Store(!strings.HasPrefix(line, "Stopped "))
		case len(cis.FromRKE2(line)) > 0:
			c.Fail(refusal{n.name, line})
		case cis.IsRKE2Fatal(line):
			c.Fail(fmt.Errorf("RKE2 ended on %s: %s", n.name, line))
		case strings.Contains(line, "Kubelet exited"):
			if kubeletExits++; kubeletExits == mostKubeletExits {
				c.Fail(fmt.Errorf("the kubelet on %s keeps ending: %s", n.name, *cmp.Or(lastKubeletLine.Load(), &line)))
			}
		case strings.HasPrefix(line, n.unit()+": Failed with result"):
			c.Fail(fmt.Errorf("RKE2 ended on %s: %s", n.name, cmp.Or(lastLine, line)))
		case !strings.HasPrefix(line, n.unit()) && !strings.HasPrefix(lastLine, "panic: "):
			lastLine = line
		}
	}
	readKubelet := func(line string) {
		if line != "" {
			lastKubeletLine.Store(&line)
		}
		if strings.Contains(line, "Failed to start ContainerManager") && len(cis.FromNodeStart(line)) > 0 {
			c.Fail(refusal{n.name, line})
		}
	}
	return errors.Join(
		c.follow(n, "rke2", readUnit, "journalctl", "--unit="+n.unit(), "--follow", "--lines=all", "--output=cat"),
		c.follow(n, "kubelet", readKubelet, "tail", "--quiet", "--follow=name", "--retry", "--lines=+1", dataDir+"/agent/logs/kubelet.log"),
	)
}

func (c *rke2Cluster) follow(n *node, component string, read func(line string), command ...string) error {
	log, err := os.Create(filepath.Join(c.spec.LogDir, n.label+"-"+component+".log"))
	if err != nil {
		return err
	}
	output, input := io.Pipe()
	c.watchers.Go(func() { input.CloseWithError(n.engine.Exec(c.Context(), n.name, nil, input, command...)) })
	c.watchers.Go(func() {
		defer log.Close()
		for lines := bufio.NewReader(output); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				c.Fail(fmt.Errorf("the node %s died, or its engine did: %w", n.name, err))
				return
			}
			line = strings.ReplaceAll(strings.TrimSpace(line), c.token, "REDACTED")
			fmt.Fprintln(log, line)
			read(line)
		}
	})
	return nil
}
