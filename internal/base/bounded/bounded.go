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
	"strings"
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
	statusMemory  = 70
	statusTime    = 71
	watchInterval = 5 * time.Millisecond
	longestWait   = 2 * time.Minute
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
	// A library that prints must not spoil the answer.
	answer := os.Stdout
	os.Stdout = os.Stderr
	var in In
	err := gob.NewDecoder(os.Stdin).Decode(&in)
	if err == nil {
		err = gob.NewEncoder(answer).Encode(compute(in))
	}
	if err != nil {
		os.Exit(1)
	}
	os.Exit(0)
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
	var question, answer, stderr bytes.Buffer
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
	command.Stderr = &stderr
	err = command.Run()
	switch printed := stderr.String(); {
	case err == nil:
		return out, gob.NewDecoder(&answer).Decode(&out)
	case ctx.Err() != nil:
		return out, context.Cause(ctx)
	case waiting.Err() != nil, command.ProcessState.ExitCode() == statusTime:
		return out, Exceeded(fmt.Sprintf("%s of processor time", processorTime))
	case command.ProcessState.ExitCode() == statusMemory, strings.Contains(printed, "out of memory"), strings.Contains(printed, "cannot allocate memory"), strings.Contains(printed, "stack exceeds"):
		return out, Exceeded(fmt.Sprintf("%d MB of memory", memoryBytes>>20))
	default:
		// Its standard error is left out, because it may quote the input.
		return out, fmt.Errorf("the process that computes it ended with %w", err)
	}
}
