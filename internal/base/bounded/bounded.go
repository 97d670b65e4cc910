// Package bounded runs a computation in a child process, because Go can neither stop a goroutine nor limit its memory.
// The child is this same program, in which Serve takes over before main runs.
package bounded

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

// These are the limits of a computation. Unlike elapsed time, they do not depend on the machine's load.
const (
	memoryBytes   = 512 << 20
	processorTime = 10 * time.Second
)

const (
	jobVariable   = "GAUNTLET_BOUNDED_JOB"
	watchInterval = 5 * time.Millisecond
	longestWait   = 2 * time.Minute
)

// A child ends with one of these if it has no answer.
const (
	statusFailed = 1
	// statusFatal is Go's own, for a runtime that cannot go on.
	statusFatal  = 2
	statusMemory = 70
	statusTime   = 71
)

// Exceeded is the error for a computation that was stopped. It names the bound.
type Exceeded string

func (e Exceeded) Error() string { return string(e) }

// Serve does the job and exits if this process was started for that job, and otherwise returns. Call it from an init function.
func Serve[In, Out any](job string, compute func(In) Out) {
	if os.Getenv(jobVariable) != job {
		return
	}
	debug.SetMemoryLimit(memoryBytes * 3 / 4)
	debug.SetMaxStack(memoryBytes / 4)
	go watch()
	if serveOnce(compute) != nil {
		os.Exit(statusFailed)
	}
	os.Exit(0)
}

func serveOnce[In, Out any](compute func(In) Out) (err error) {
	// Left alone, a panic would end with statusFatal too.
	defer func() {
		if recover() != nil {
			err = errors.New("the computation panicked")
		}
	}()
	// A library that prints must not spoil the answer.
	answer := os.Stdout
	os.Stdout = os.Stderr
	var in In
	if err := gob.NewDecoder(os.Stdin).Decode(&in); err != nil {
		return err
	}
	return gob.NewEncoder(answer).Encode(compute(in))
}

func watch() {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(watchInterval) {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64() > memoryBytes {
			os.Exit(statusMemory)
		}
		var used syscall.Rusage
		if syscall.Getrusage(syscall.RUSAGE_SELF, &used) == nil && time.Duration(used.Utime.Nano()+used.Stime.Nano()) > processorTime {
			os.Exit(statusTime)
		}
	}
}

// Run runs the job in a child process and returns its result. The child inherits no environment, so it finds no other program.
func Run[Out, In any](ctx context.Context, job string, in In) (out Out, _ error) {
	var question, answer bytes.Buffer
	self, err := os.Executable()
	if err = errors.Join(err, gob.NewEncoder(&question).Encode(in)); err != nil {
		return out, err
	}
	waiting, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	command := exec.CommandContext(waiting, self)
	command.Env = []string{jobVariable + "=" + job, "GOMAXPROCS=2", "GOTRACEBACK=none", "GORACE=atexit_sleep_ms=0"}
	command.Stdin = &question
	command.Stdout = &answer
	// Its standard error is dropped, because it may quote the input.
	err = command.Run()
	switch {
	case err == nil:
		return out, gob.NewDecoder(&answer).Decode(&out)
	case ctx.Err() != nil:
		return out, context.Cause(ctx)
	case waiting.Err() != nil, command.ProcessState.ExitCode() == statusTime:
		return out, Exceeded(fmt.Sprintf("%s of processor time", processorTime))
	case command.ProcessState.ExitCode() == statusMemory:
		return out, Exceeded(fmt.Sprintf("%d MB of memory", memoryBytes>>20))
	case wasRefusedMemory(command.ProcessState):
		return out, Exceeded(fmt.Sprintf("%d MB of memory, or of what this machine allows", memoryBytes>>20))
	default:
		return out, fmt.Errorf("the process that computes it ended with %w", err)
	}
}

// wasRefusedMemory reports whether the runtime or the kernel ended the child before watch did. It does not go by the runtime's last
// words, since those depend on what was refused: the heap, a goroutine's stack or a thread's.
func wasRefusedMemory(child *os.ProcessState) bool {
	if child == nil {
		return false
	}
	status, isKnown := child.Sys().(syscall.WaitStatus)
	return isKnown && (status.ExitStatus() == statusFatal || status.Signal() == syscall.SIGKILL)
}
