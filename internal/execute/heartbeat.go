package execute

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

const beatInterval = time.Second

// beat gives a worker's signs of life, until stop is called.
func beat(send func()) (stop func()) {
	stopped := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() { everyBeat(stopped, send) })
	return func() {
		close(stopped)
		beating.Wait()
	}
}

func everyBeat(until <-chan struct{}, do func()) {
	for ticks := time.Tick(beatInterval); ; {
		select {
		case <-ticks:
			do()
		case <-until:
			return
		}
	}
}

// workerLife counts the beats that a worker has missed. A clock would also count the time for which this process was suspended.
type workerLife struct {
	missed     atomic.Int64
	busy, hung atomic.Bool
}

// watchLife kills a worker that has gone silent. Every bound on a case is kept inside the worker, so nothing else would end it.
func watchLife(worker *process.Process, until <-chan struct{}) *workerLife {
	life := &workerLife{}
	go everyBeat(until, func() {
		if !life.busy.Load() && time.Duration(life.missed.Add(1))*beatInterval > timeout.Silence {
			life.hung.Store(true)
			_ = worker.Kill() // it is tried again at the next beat
		}
	})
	return life
}

// hear takes a message in. The time that this takes, as when a pager holds the output up, is not the worker's silence.
func (l *workerLife) hear(receive func()) {
	l.busy.Store(true)
	defer l.busy.Store(false)
	receive()
	l.missed.Store(0)
}
