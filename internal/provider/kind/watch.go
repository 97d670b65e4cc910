package kind

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/internal/base/logfile"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
)

//go:embed follow-logs.sh
var followScript string

const (
	kubelet   = "kubelet"
	kubeProxy = "kube-proxy"
	coreDNS   = "coredns"
)

// logName returns the name of a component's log: "kubelet" on the control plane's node, and "worker2-kubelet" elsewhere.
func (n node) logName(component string) string {
	if n.role == controlPlaneRole {
		return component
	}
	return n.role + "-" + component
}

func (c *kindCluster) logPath(name string) string {
	return filepath.Join(c.spec.LogDir, name+".log")
}

func (c *kindCluster) openLog(name string) (*os.File, error) {
	return logfile.Open(c.logPath(name))
}

// nodeWatcher copies a node's logs through one command that runs as long as the node does. It detects failures from what
// the logs say, and from that command ending or falling silent.
type nodeWatcher struct {
	cluster *kindCluster
	node    node
	logs    map[string]*os.File
	crashes crashDetector
}

// watch starts a watcher, which ends with the cluster.
func (c *kindCluster) watch(node node) error {
	containers := []string{kubeProxy, coreDNS}
	if node.role == controlPlaneRole {
		containers = append(containers, apiServer, controllerManager, scheduler, etcd)
	}
	w := &nodeWatcher{cluster: c, node: node, logs: map[string]*os.File{}, crashes: crashDetector{node: node.name}}
	for _, component := range append([]string{kubelet}, containers...) {
		log, err := c.openLog(node.logName(component))
		if err != nil {
			w.closeLogs()
			return err
		}
		w.logs[component] = log
	}
	output, input := io.Pipe()
	c.watchers.Go(func() {
		err := node.stream(c.Context(), strings.NewReader(followScript), input, append([]string{"sh", "-s"}, containers...)...)
		input.Close()
		c.Fail(w.explainEnd(c.Context(), err))
	})
	c.watchers.Go(func() {
		defer w.closeLogs()
		w.read(output)
	})
	return nil
}

func (w *nodeWatcher) closeLogs() {
	for _, log := range w.logs {
		log.Close()
	}
}

func (w *nodeWatcher) read(output io.Reader) {
	silence := time.AfterFunc(engine.Silence, func() {
		w.cluster.Fail(fmt.Errorf("the node %s has not answered for %s; it or %s hangs", w.node.name, engine.Silence, w.node.engine))
	})
	defer silence.Stop()
	var suspect *crash
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		silence.Reset(engine.Silence)
		component, text, _ := strings.Cut(line, " ")
		if log, known := w.logs[component]; known {
			fmt.Fprint(log, text)
		}
		switch {
		case component == kubelet:
			suspect = cmp.Or(suspect, w.crashes.read(strings.TrimSpace(text)))
		// An empty line is the script's heartbeat. By then the crashed component's last lines have arrived.
		case line == "\n" && suspect != nil:
			w.report(*suspect)
			suspect = nil
		}
	}
}

func (w *nodeWatcher) report(crash crash) {
	// A case may break an add-on on purpose, or bring its own.
	if (crash.component == kubeProxy || crash.component == coreDNS) && w.cluster.started.Load() {
		return
	}
	if crash.cause != nil {
		w.cluster.Fail(crash.cause)
		return
	}
	tail := logfile.Tail(w.logs[crash.component].Name())
	// The controller manager gives a slow API server only ten seconds, and is then started again.
	if !strings.Contains(tail, "failed to wait for apiserver") {
		w.cluster.Fail(fmt.Errorf("%s keeps crashing on %s; the end of its log: %s", crash.component, w.node.name, tail))
	}
}

// explainEnd asks the engine why the node's logs ended.
func (w *nodeWatcher) explainEnd(ctx context.Context, ended error) error {
	if _, err := w.node.engine.Containers(ctx, clusterLabel(w.cluster.spec.Name)); err != nil {
		return fmt.Errorf("the node %s was lost: %w", w.node.name, err)
	}
	return errors.Join(fmt.Errorf("the node %s died", w.node.name), ended)
}
