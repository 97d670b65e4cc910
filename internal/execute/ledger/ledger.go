// Package ledger records the clusters that exist on this machine, so that one which is kept can be found again, and
// one whose owner was killed can be removed.
package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// Prefix starts the name of every cluster, and of every temporary folder, that gauntlet makes.
const Prefix = "gauntlet-"

// Ledger is a folder with a record and a lock for each cluster. The owner holds the lock, which the kernel frees when it
// dies, so no process id is ever trusted on its own.
type Ledger string

// Record describes one cluster.
type Record struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
	// Site is where the provider made it, such as the address of an engine.
	Site string `json:"site,omitempty"`
	// Title has the provider, the version and the profiles.
	Title   string `json:"title"`
	WorkDir string `json:"workDir"`
	PID     int    `json:"pid"`
	// Started tells that process from a later one with the same id.
	Started string `json:"started,omitempty"`
	// RancherServer is set once a container has been started for one.
	RancherServer bool `json:"rancherServer,omitempty"`
	// Kubeconfig is set for a cluster that is kept on purpose.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// Group is set for one that was kept before any case had run. It is the same for all that are set up alike.
	Group string `json:"group,omitempty"`
}

// OwnerLives reports whether PID is still the process that made the record. The lock may be held by one that removes it.
func (r Record) OwnerLives() bool {
	return startTime(r.PID) == r.Started
}

// startTime is empty for a process that does not exist, and on a system with no /proc.
func startTime(pid int) string {
	const field = 22 - 3
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name before the parenthesis may hold spaces.
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > field {
		return fields[field]
	}
	return ""
}

// Entry is a record whose lock this process holds.
type Entry struct {
	Record
	ledger Ledger
	lock   *flock.Flock
}

func (l Ledger) path(name, extension string) string {
	return filepath.Join(string(l), name+extension)
}

// Add records a cluster that this process is about to start.
func (l Ledger) Add(record Record) (*Entry, error) {
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return nil, fmt.Errorf("recording the cluster: %w", err)
	}
	record.PID = os.Getpid()
	record.Started = startTime(os.Getpid())
	entry, err := l.Claim(record)
	if entry == nil {
		return nil, cmp.Or(err, fmt.Errorf("the name %s is taken", record.Name))
	}
	if err := entry.Save(); err != nil {
		return nil, errors.Join(err, entry.Remove())
	}
	return entry, nil
}

// Claim takes over a record whose owner is gone. It returns nil while the owner lives.
func (l Ledger) Claim(record Record) (*Entry, error) {
	lock := flock.New(l.path(record.Name, ".lock"))
	locked, err := lock.TryLock()
	if !locked {
		return nil, err
	}
	return &Entry{Record: record, ledger: l, lock: lock}, nil
}

// Records lists the clusters in order of name.
func (l Ledger) Records() ([]Record, error) {
	files, err := os.ReadDir(string(l))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []Record
	for _, file := range files {
		name, isRecord := strings.CutSuffix(file.Name(), ".json")
		if !isRecord || !strings.HasPrefix(name, Prefix) {
			continue
		}
		data, err := os.ReadFile(l.path(name, ".json"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var record Record
		// What a record names gets deleted, so it must be something that gauntlet would have made.
		if err != nil || json.Unmarshal(data, &record) != nil || record.Name != name || !strings.HasPrefix(filepath.Base(record.WorkDir), Prefix) {
			return nil, fmt.Errorf("%s is not the record of a cluster; remove it", l.path(name, ".json"))
		}
		records = append(records, record)
	}
	return records, nil
}

// Save writes the record again.
func (e *Entry) Save() error {
	data, err := json.Marshal(e.Record)
	if err == nil {
		err = renameio.WriteFile(e.ledger.path(e.Name, ".json"), data, 0o600, renameio.WithTempDir(string(e.ledger)))
	}
	if err != nil {
		return fmt.Errorf("recording the cluster: %w", err)
	}
	return nil
}

// Remove deletes the record of a cluster that is gone.
func (e *Entry) Remove() error {
	return errors.Join(os.RemoveAll(e.ledger.path(e.Name, ".json")), os.RemoveAll(e.lock.Path()), e.Release())
}

// Release lets go of the record and leaves it, for a cluster that could not be removed.
func (e *Entry) Release() error {
	return e.lock.Close()
}
