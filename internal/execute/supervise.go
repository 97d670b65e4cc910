package execute

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/jsonstream"
	"github.com/gauntlet-e2e/gauntlet/internal/base/logfile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
)

const workerScratchPrefix = ledger.Prefix + "worker-"

// superviseWorker runs a job's worker until it ends or keeps its cluster, and records exactly one result for each of
// its cases. The error is for a fault that no result shows.
func superviseWorker(interrupts Interrupts, job workerJob, onProgress progress.Func, record func(result.Result)) (kept *ledger.Record, err error) {
	verdicts := map[string]result.Verdict{}
	if err = context.Cause(interrupts.Stop); err == nil {
		kept, err = runWorkerProcess(interrupts, job, func(message workerMessage) {
			if message.Progress != nil {
				onProgress(*message.Progress)
			}
			if message.Result != nil {
				verdicts[message.Result.ID] = message.Result.Verdict
				record(*message.Result)
			}
		})
	}
	if interrupts.Stop.Err() != nil {
		err = errInterrupted
	}
	explained := errors.Is(err, errInterrupted)
	for _, c := range job.Group.Cases {
		verdict, reported := verdicts[c.ID()]
		if !reported {
			blank := planner.Blank(job.Group, c)
			if err != nil {
				blank.Reason = err.Error()
			}
			record(blank)
		}
		explained = explained || verdict != result.Pass && verdict != result.Skip
	}
	if explained {
		return kept, nil
	}
	return kept, err
}

func runWorkerProcess(interrupts Interrupts, job workerJob, receive func(workerMessage)) (kept *ledger.Record, err error) {
	// The worker creates this folder only with its cluster's, so it never exists without a record in the ledger.
	job.Scratch = filepath.Join(os.TempDir(), workerScratchPrefix+rand.Text())
	defer func() {
		if kept == nil {
			err = errors.Join(err, removeLeftovers(interrupts.kill, job))
		}
	}()
	logPath := filepath.Join(artifacts.ClusterDir(job.Artifacts, job.Group), "suite.log")
	worker, input, messages, err := startWorker(logPath)
	if err != nil {
		return nil, err
	}
	defer messages.Close()
	released := make(chan struct{})
	defer close(released)
	go func() {
		defer input.Close()
		// A worker that cannot be given its job says so as it exits.
		if jsonstream.Write(input, job) == nil {
			awaitStop(interrupts, worker, input, released, job.Timeouts.WithDefaults().Cleanup)
		}
	}()
	life := watchLife(worker, released)
	var fault string
	var isBadInput bool
	for reader := jsonstream.NewReader[workerMessage](messages); ; {
		message, err := reader.Next()
		if err != nil {
			break
		}
		kept = cmp.Or(message.Kept, kept)
		fault = cmp.Or(message.Fault, fault)
		isBadInput = isBadInput || message.IsBadInput
		life.hear(func() { receive(message) })
	}
	if kept != nil {
		return kept, nil
	}
	if err := worker.Wait(); isBadInput {
		return nil, badInput{errors.New(fault)}
	} else if err != nil {
		if life.hung.Load() {
			fault = fmt.Sprintf("the cluster's worker process, which has etcd in it, said nothing for %s and was killed", timeout.Silence)
		}
		return nil, fmt.Errorf("%s; see %s", cmp.Or(fault, "the cluster's worker process ended with "+err.Error()+panicIn(logPath)), logPath)
	}
	return nil, nil
}

// badInput is a worker's fault that lies in the user's input.
type badInput struct{ error }

// panicIn quotes the panic at the end of a worker's log, if there is one. etcd panics when the disk fills up.
func panicIn(logPath string) string {
	if line := logfile.Tail(logPath); strings.HasPrefix(line, "panic: ") {
		return " (" + line + ")"
	}
	return ""
}

// removeLeftovers removes the cluster of a worker that was killed.
func removeLeftovers(ctx context.Context, job workerJob) error {
	scratch, absErr := filepath.Abs(job.Scratch)
	records, err := job.Ledger.Records()
	records = slices.DeleteFunc(records, func(record ledger.Record) bool { return filepath.Dir(record.WorkDir) != scratch })
	return errors.Join(absErr, err, NewCleaner(job.Ledger, job.Assets).RemoveAbandoned(ctx, records), os.RemoveAll(job.Scratch))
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

	command := exec.Command(self, WorkerCommand)
	command.Stdout = log
	command.Stderr = log
	command.ExtraFiles = []*os.File{sending}
	command.Env = append(os.Environ(), "GINKGO_NO_COLOR=true",
		// The ledger does the job of testcontainers' reaper, which would also end a kept cluster.
		"TESTCONTAINERS_RYUK_DISABLED=true")
	if input, err = command.StdinPipe(); err == nil {
		// The worker needs no signal when its parent dies: its input closes, and it cleans up.
		worker, err = process.Start(command, 0)
	}
	if err != nil {
		return nil, nil, nil, errors.Join(err, messages.Close())
	}
	return worker, input, messages, nil
}

// awaitStop passes an interrupt on to the worker, and kills it if it takes too long over its clean-up.
func awaitStop(interrupts Interrupts, worker *process.Process, input io.Closer, released <-chan struct{}, grace time.Duration) {
	select {
	case <-released:
		return
	case <-interrupts.Stop.Done():
		_ = input.Close()
	}
	select {
	case <-released:
		return
	case <-interrupts.kill.Done():
	case <-time.After(grace):
	}
	_ = worker.Kill()
}
