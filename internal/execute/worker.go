package execute

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/jsonstream"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/specs"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
	"github.com/gauntlet-e2e/gauntlet/internal/run/host"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
)

// A worker runs the Ginkgo suite for one cluster, in a process of its own because Ginkgo runs once a process and
// prints to standard output. It reads its job from standard input, and stops when that is closed: by the parent on an
// interrupt, or by the kernel when the parent is killed. It sends messages on messagesFD.
const (
	WorkerCommand = "worker"
	messagesFD    = 3
)

// Settings are what every worker of a run is told, besides its own cases.
type Settings struct {
	provider.Config
	Artifacts string          `json:"artifacts"`
	Timeouts  timeout.Config  `json:"timeouts"`
	Images    image.Options   `json:"images"`
	Ledger    ledger.Ledger   `json:"ledger"`
	Rancher   rancher.Options `json:"rancher"`
	// FullEvidence saves all values but those of Secrets, and not only those that a verdict can rest on.
	FullEvidence bool `json:"fullEvidence"`
	// Keep makes the worker stay, as the supervisor of its cluster.
	Keep bool `json:"keep"`
}

type workerJob struct {
	Settings
	Group   plan.Group `json:"group"`
	Scratch string     `json:"scratch"`
}

// workerMessage has at most one field set. An empty one is a heartbeat.
type workerMessage struct {
	Progress *progress.Event `json:"progress,omitempty"`
	Result   *result.Result  `json:"result,omitempty"`
	Kept     *ledger.Record  `json:"kept,omitempty"`
	// Fault is why a cluster with no cases did not start.
	Fault string `json:"fault,omitempty"`
	// IsBadInput is set if the fault is a policy that cannot be loaded.
	IsBadInput bool `json:"badInput,omitempty"`
}

// RunWorker is the whole life of a worker process.
func RunWorker(ctx context.Context, input io.Reader) error {
	// The parent reads this pipe until every process has closed it, so the cluster's programs must not inherit it.
	syscall.CloseOnExec(messagesFD)
	output := os.NewFile(messagesFD, "messages")
	job, err := jsonstream.NewReader[workerJob](input).Next()
	if err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	// The parent removes this too, but may have been killed.
	defer os.Remove(job.Scratch)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		_, _ = io.Copy(io.Discard, input)
		cancel(errInterrupted)
	}()
	options, err := job.runnerOptions()
	if err != nil {
		return err
	}

	var sending sync.Mutex
	send := func(message workerMessage) {
		sending.Lock()
		defer sending.Unlock()
		if err := jsonstream.Write(output, message); err != nil {
			cancel(errors.Join(errInterrupted, err))
		}
	}
	stopBeating := beat(func() { send(workerMessage{}) })
	options.Progress = func(event progress.Event) { send(workerMessage{Progress: &event}) }
	kept, err := job.work(ctx, options, send)
	stopBeating()
	if kept != nil {
		err = keepCluster(ctx, kept, func(record ledger.Record) { send(workerMessage{Kept: &record}) }, output)
	}
	return err
}

func (j workerJob) runnerOptions() (runner.Options, error) {
	candidates, err := j.Named(j.Group.Provider)
	if err != nil {
		return runner.Options{}, err
	}
	return runner.Options{
		Provider: candidates[0], Artifacts: j.Artifacts, Scratch: j.Scratch, Timeouts: j.Timeouts,
		Images: j.Images, Ledger: j.Ledger, Rancher: j.Rancher, FullEvidence: j.FullEvidence,
	}, nil
}

// work runs the job's cases, if it has any, and returns the session that is to be kept.
func (j workerJob) work(ctx context.Context, options runner.Options, send func(workerMessage)) (kept *runner.Session, err error) {
	if len(j.Group.Cases) == 0 {
		if kept, err = runner.Open(ctx, j.Group, options); err != nil {
			send(workerMessage{Fault: err.Error(), IsBadInput: host.IsBadPolicy(err)})
		}
		return kept, err
	}
	if j.Keep {
		options.Keep = func(session *runner.Session) { kept = session }
	}
	suite := specs.Suite{
		Plan:    planner.Plan{Groups: []plan.Group{j.Group}},
		Options: func(plan.Group) runner.Options { return options },
		Report:  func(outcome result.Result) { send(workerMessage{Result: &outcome}) },
	}
	if !suite.Run(ctx, noTest{}, j.Group.Title()) {
		err = exit.Error{Status: exit.Mismatch}
	}
	return kept, err
}

// noTest stands in for the *testing.T that Ginkgo expects. It can ignore a failure, because the suite's Run returns it too.
type noTest struct{}

func (noTest) Fail() {}
