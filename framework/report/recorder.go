package report

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// Recorder keeps results.json and junit.xml up to date, so that a run which is killed leaves whole files, with the
// results so far and an error for every other case.
type Recorder struct {
	dir    string
	matrix *result.Matrix

	mutex   sync.Mutex
	results []result.Result
	indexes map[string]int

	// changed holds one pending write, however many results arrive while the files are being written.
	changed chan struct{}
	idle    chan struct{}
}

// NewRecorder writes the files for a run in which nothing has happened yet.
func NewRecorder(dir string, planned []result.Result) (*Recorder, error) {
	return NewMatrixRecorder(dir, planned, nil)
}

// NewMatrixRecorder is NewRecorder for results that say which matrix they are from.
func NewMatrixRecorder(dir string, planned []result.Result, matrix *result.Matrix) (*Recorder, error) {
	r := &Recorder{
		dir: dir, matrix: matrix, results: result.New(planned).Results, indexes: map[string]int{},
		changed: make(chan struct{}, 1), idle: make(chan struct{}),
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
			_, _ = r.write() // Close writes again, and reports a fault that lasts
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

// Results returns a copy of those so far, in the order of the plan.
func (r *Recorder) Results() []result.Result {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.results)
}

// Close writes the files for the last time, and returns what is in them.
func (r *Recorder) Close() (result.Results, error) {
	close(r.changed)
	<-r.idle
	return r.write()
}

func (r *Recorder) write() (result.Results, error) {
	r.mutex.Lock()
	results := result.New(r.results)
	r.mutex.Unlock()
	results.Matrix = r.matrix

	var asJSON, asJUnit bytes.Buffer
	if err := errors.Join(JSON(&asJSON, results), JUnit(&asJUnit, results)); err != nil {
		return results, fmt.Errorf("encoding the results: %w", err)
	}
	for name, content := range map[string]*bytes.Buffer{"results.json": &asJSON, "junit.xml": &asJUnit} {
		if err := renameio.WriteFile(filepath.Join(r.dir, name), content.Bytes(), 0o644, renameio.WithTempDir(r.dir)); err != nil {
			return results, fmt.Errorf("writing %s: %w", name, err)
		}
	}
	return results, nil
}
