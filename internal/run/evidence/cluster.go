// Package evidence saves what a cluster and its cases leave behind, with no secret in it.
package evidence

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
)

const maskInterval = time.Second

// Cluster is the evidence that a cluster's cases share: the logs of its components.
type Cluster struct {
	// Artifacts is the folder for all evidence. Without one, none is kept.
	Artifacts string
	// IsFull saves objects with all their values but for those of Secrets.
	IsFull bool
	// LogDir is where the components write. Open sets it.
	LogDir  string
	Secrets secret.Set

	// values are those that any case so far has left out.
	values outline.Values
	mutex  sync.Mutex
	// offsets say how far each log has been searched.
	offsets map[string]int64
}

// Open makes a folder for the logs, and masks them as they grow until the context ends, so that they are clean even after a kill. A cluster
// that replaces a discarded one gets the next number.
func (c *Cluster) Open(life context.Context, group plan.Group, workDir string) error {
	if c.Artifacts == "" {
		c.LogDir = filepath.Join(workDir, "logs")
		return os.Mkdir(c.LogDir, 0o700)
	}
	parent := artifacts.ClusterDir(c.Artifacts, group)
	err := os.MkdirAll(parent, 0o755)
	for number := 1; number == 1 && err == nil || errors.Is(err, fs.ErrExist); number++ {
		c.LogDir = filepath.Join(parent, strconv.Itoa(number))
		err = os.Mkdir(c.LogDir, 0o755)
	}
	if err == nil {
		// Close goes through the logs again, and reports a fault that lasts.
		go wait.UntilWithContext(life, func(context.Context) { _ = c.maskLogs() }, maskInterval)
	}
	return err
}

func (c *Cluster) hide(text string) string {
	return c.values.Hide(c.Secrets.Hide(text))
}

func (c *Cluster) maskLogs() error {
	return c.eachLog(func(path string) error {
		log, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		defer log.Close()
		offset := c.offsets[path]
		added, err := io.ReadAll(io.NewSectionReader(log, offset, 1<<62))
		added = added[:bytes.LastIndexByte(added, '\n')+1]
		c.offsets[path] += int64(len(added))
		if err != nil || c.hide(string(added)) == string(added) {
			return err
		}
		// The component is appending to the file, so each line has to keep its length.
		var masked strings.Builder
		for line := range strings.SplitSeq(string(added[:len(added)-1]), "\n") {
			masked.WriteString((c.hide(line) + strings.Repeat(" ", len(line)))[:len(line)] + "\n")
		}
		_, err = log.WriteAt([]byte(masked.String()), offset)
		return err
	})
}

// Close masks the logs a last time, once the components have stopped. It rewrites each file in place, since the cases' folders link to it.
func (c *Cluster) Close() error {
	return c.eachLog(func(path string) error {
		content, err := os.ReadFile(path)
		if hidden := c.hide(string(content)); err == nil && hidden != string(content) {
			c.offsets[path] = int64(len(hidden))
			return os.WriteFile(path, []byte(hidden), 0o644)
		}
		return nil
	})
}

func (c *Cluster) eachLog(visit func(path string) error) error {
	if c.Artifacts == "" {
		return nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.offsets == nil {
		c.offsets = map[string]int64{}
	}
	logs, _ := os.ReadDir(c.LogDir) // a start may have failed before there was one
	var faults []error
	for _, log := range logs {
		if !log.IsDir() {
			faults = append(faults, visit(filepath.Join(c.LogDir, log.Name())))
		}
	}
	return errors.Join(faults...)
}

// linkLogs uses hard links, which cost no space however many cases share a cluster, and survive being archived.
func (c *Cluster) linkLogs(to string) error {
	logs, err := os.ReadDir(c.LogDir)
	if err != nil {
		return err
	}
	for _, log := range logs {
		source := filepath.Join(c.LogDir, log.Name())
		target := filepath.Join(to, log.Name())
		if log.IsDir() || os.Link(source, target) == nil {
			continue
		}
		content, err := os.ReadFile(source)
		if err = errors.Join(err, os.WriteFile(target, []byte(c.hide(string(content))), 0o644)); err != nil {
			return err
		}
	}
	return nil
}
