package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/progress"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/process"
)

// superviseWorker runs a job's worker to its end, and records exactly one result for each of its cases.
// The error is for a fault that no result shows.
func superviseWorker(interrupts interrupts, job workerJob, onProgress progress.Func, record func(result.Result)) error {
	verdicts := map[string]result.Verdict{}
	err := context.Cause(interrupts.stop)
	if err == nil {
		err = runWorkerProcess(interrupts, job, func(message workerMessage) {
			if message.Progress != nil {
				onProgress(*message.Progress)
			}
			if message.Result != nil {
				verdicts[message.Result.ID] = message.Result.Verdict
				record(*message.Result)
			}
		})
	}
	if interrupts.stop.Err() != nil {
		err = errInterrupted
	}
	explained := errors.Is(err, errInterrupted)
	for _, c := range job.Group.Cases {
		verdict, reported := verdicts[c.ID()]
		if !reported {
			blank := job.Group.Blank(c)
			if err != nil {
				blank.Reason = err.Error()
			}
			record(blank)
		}
		explained = explained || verdict != result.Pass && verdict != result.Skip
	}
	if explained {
		return nil
	}
	return err
}

func runWorkerProcess(interrupts interrupts, job workerJob, receive func(workerMessage)) (err error) {
	if job.Scratch, err = os.MkdirTemp("", "gauntlet-"); err != nil {
		return fmt.Errorf("creating a temporary folder: %w", err)
	}
	defer os.RemoveAll(job.Scratch)
	logPath := filepath.Join(runner.ClusterDir(job.Artifacts, job.Group), "suite.log")
	worker, input, messages, err := startWorker(logPath)
	if err != nil {
		return err
	}
	defer messages.Close()
	go func() {
		defer input.Close()
		// A worker that cannot be given its job says so as it exits.
		if json.NewEncoder(input).Encode(job) == nil {
			awaitStop(interrupts, worker, input, job.Timeouts.WithDefaults().Cleanup)
		}
	}()
	for decoder := json.NewDecoder(messages); ; {
		var message workerMessage
		if decoder.Decode(&message) != nil {
			break
		}
		receive(message)
	}
	if err := worker.Wait(); err != nil {
		return fmt.Errorf("the cluster's worker process ended with %w; see %s", err, logPath)
	}
	return nil
}

func startWorker(logPath string) (worker *process.Process, input io.WriteCloser, messages *os.File, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, nil, fmt.Errorf("finding this program: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(logPath), 0o755); err != nil {
		return nil, nil, nil, err
	}
	log, err := os.Create(logPath)
	if err != nil {
		return nil, nil, nil, err
	}
	defer log.Close()
	messages, sending, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer sending.Close()

	command := exec.Command(self, workerCommand)
	command.Stdout, command.Stderr, command.ExtraFiles = log, log, []*os.File{sending}
	command.Env = append(os.Environ(), "GINKGO_NO_COLOR=true")
	if input, err = command.StdinPipe(); err == nil {
		// It needs no signal on being orphaned: its input closes, and it cleans up.
		worker, err = process.Start(command, 0)
	}
	if err != nil {
		return nil, nil, nil, errors.Join(err, messages.Close())
	}
	return worker, input, messages, nil
}

// awaitStop passes an interrupt on to the worker, and kills it if it takes too long over its clean-up.
func awaitStop(interrupts interrupts, worker *process.Process, input io.Closer, grace time.Duration) {
	select {
	case <-worker.Done():
		return
	case <-interrupts.stop.Done():
		_ = input.Close()
	}
	select {
	case <-worker.Done():
	case <-interrupts.kill.Done():
	case <-time.After(grace):
	}
	_ = worker.Kill()
}
