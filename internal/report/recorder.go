package report

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// restPerWrite is how many times as long as a write took the recorder waits before the next.
const restPerWrite = 10

// Recorder keeps results.json and junit.xml up to date, so that a run which is killed leaves whole files, with the
// results so far and an error for every other case.
type Recorder struct {
	dir      string
	document func([]result.Result) resultfile.Results

	mutex   sync.Mutex
	results []result.Result
	indexes map[string]int

	// changed holds one pending write, however many results arrive while the files are being written.
	changed      chan struct{}
	closed, idle chan struct{}
}

// NewRecorder writes the files for a run in which nothing has happened yet. It calls document with the results so far at each write.
func NewRecorder(dir string, planned []result.Result, document func([]result.Result) resultfile.Results) (*Recorder, error) {
	r := &Recorder{
		dir: dir, document: document, results: slices.Clone(planned), indexes: map[string]int{},
		changed: make(chan struct{}, 1), closed: make(chan struct{}), idle: make(chan struct{}),
	}
	for i, one := range planned {
		r.indexes[one.ID] = i
	}
	if _, err := r.write(); err != nil {
		return nil, err
	}
	go func() {
		defer close(r.idle)
		for range r.changed {
			began := time.Now()
			_, _ = r.write() // Close writes again, and reports a fault that lasts
			// Writing without a pause would take a core from the clusters, and more so the more results there are.
			select {
			case <-time.After(restPerWrite * time.Since(began)):
			case <-r.closed:
			}
		}
	}()
	return r, nil
}

// Record puts a result in the place of the planned one with its id.
func (r *Recorder) Record(outcome result.Result) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if index, planned := r.indexes[outcome.ID]; planned {
		r.results[index] = outcome
	}
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Results returns a copy of the results so far, in the order of the plan.
func (r *Recorder) Results() []result.Result {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.results)
}

// Close writes the files for the last time, and returns what is in them.
func (r *Recorder) Close() (resultfile.Results, error) {
	close(r.closed)
	close(r.changed)
	<-r.idle
	return r.write()
}

func (r *Recorder) write() (resultfile.Results, error) {
	r.mutex.Lock()
	results := r.document(r.results)
	r.mutex.Unlock()

	return results, errors.Join(
		artifacts.StreamWhole(filepath.Join(r.dir, resultfile.Name), func(out io.Writer) error { return JSON(out, results) }),
		artifacts.StreamWhole(filepath.Join(r.dir, artifacts.JUnitFile), func(out io.Writer) error { return JUnit(out, results) }),
	)
}
