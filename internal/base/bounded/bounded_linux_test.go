package bounded

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

const testJob = "test"

func TestMain(m *testing.M) {
	Serve(testJob, func(ending string) string {
		endings()[ending]()
		return "answer"
	})
	m.Run()
}

func endings() map[string]func() {
	return map[string]func(){
		"returns": func() {},
		"panics":  func() { panic("a secret of the input") },
		"is interrupted": func() {
			signalSelf(syscall.SIGTERM)
		},
		"outgrows the bound": func() {
			held := make([]byte, memoryBytes+1)
			time.Sleep(time.Minute)
			runtime.KeepAlive(held)
		},
		"recurses": func() { recurse() },
		"is refused heap": func() {
			refuseMoreMemory()
			runtime.KeepAlive(bytes.Repeat([]byte{1}, memoryBytes/2))
		},
		"is refused threads": func() {
			debug.SetGCPercent(-1)
			refuseMoreMemory()
			for range 1000 {
				go func() {
					runtime.LockOSThread()
					select {}
				}()
			}
			time.Sleep(time.Minute)
		},
		"is killed by the kernel": func() {
			signalSelf(syscall.SIGKILL)
		},
	}
}

func signalSelf(signal syscall.Signal) {
	if syscall.Kill(os.Getpid(), signal) == nil {
		time.Sleep(time.Minute)
	}
}

func refuseMoreMemory() {
	if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: 1, Max: 1}); err != nil {
		panic(err)
	}
}

func recurse() int {
	if len(os.Args) == 0 {
		return 0
	}
	return recurse() + 1
}

func TestAComputationGivesItsAnswer(t *testing.T) {
	NewWithT(t).Expect(Run[string](t.Context(), testJob, "returns")).To(Equal("answer"))
}

func TestEveryWayOfRunningOutOfMemoryExceedsTheBound(t *testing.T) {
	const byTheMachine = Exceeded("512 MB of memory, or of what this machine allows")
	for ending, want := range map[string]Exceeded{
		"outgrows the bound":      "512 MB of memory",
		"recurses":                byTheMachine,
		"is refused heap":         byTheMachine,
		"is refused threads":      byTheMachine,
		"is killed by the kernel": byTheMachine,
	} {
		NewWithT(t).Expect(Run[string](t.Context(), testJob, ending)).Error().To(MatchError(want), ending)
	}
}

func TestAnotherEndingIsNotBlamedOnMemory(t *testing.T) {
	g := NewWithT(t)
	for ending, want := range map[string]string{"panics": "exit status 1", "is interrupted": "signal: terminated"} {
		_, err := Run[string](t.Context(), testJob, ending)
		g.Expect(err).To(MatchError("the process that computes it ended with "+want), ending)
		g.Expect(errors.As(err, new(Exceeded))).To(BeFalse(), ending)
	}
}
