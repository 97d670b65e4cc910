package execute

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

const beatInterval = time.Second

// beat sends a worker's heartbeats until stop is called.
func beat(send func()) (stop func()) {
	stopped := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() { wait.Until(send, beatInterval, stopped) })
	return func() {
		close(stopped)
		beating.Wait()
	}
}

// workerLife counts the beats that a worker has missed. A clock would also count the time for which this process was suspended.
type workerLife struct {
	missed     atomic.Int64
	busy, hung atomic.Bool
}

// watchLife kills a worker that has gone silent. A case's time-outs are enforced inside the worker, so nothing else would end it.
func watchLife(worker *process.Process, until <-chan struct{}) *workerLife {
	life := &workerLife{}
	go wait.Until(func() {
		if !life.busy.Load() && time.Duration(life.missed.Add(1))*beatInterval > timeout.Silence {
			life.hung.Store(true)
			_ = worker.Kill() // it is tried again at the next beat
		}
	}, beatInterval, until)
	return life
}

// hear handles a worker's message. No beat counts as missed meanwhile, since a pager may block the output for any length of time.
func (l *workerLife) hear(receive func()) {
	l.busy.Store(true)
	defer l.busy.Store(false)
	receive()
	l.missed.Store(0)
}
