package vm

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/logfile"
)

// service is a program that runs in the guest, and writes its log on the host.
type service struct {
	name     string
	stopping atomic.Bool
	ended    chan struct{}
}

// run starts a service. If it exits without a call of stop, the cluster fails.
func (c *vmCluster) run(name string, command ...string) *service {
	s := &service{name: name, ended: make(chan struct{})}
	c.services.Go(func() {
		defer close(s.ended)
		log, err := logfile.Open(c.logPath(name))
		if err != nil {
			c.Fail(err)
			return
		}
		defer log.Close()
		// Most are Go programs, and the guest has more memory than time.
		err = c.machine.Stream(c.Context(), nil, log, log, append([]string{"env", "GOGC=400"}, command...)...)
		if cause := context.Cause(c.machine.Life()); cause != nil {
			c.Fail(cause)
		} else if !s.stopping.Load() {
			c.Fail(explainEnd(name, log.Name(), err))
		}
	})
	return s
}

func explainEnd(name, logPath string, ended error) error {
	log, _ := os.ReadFile(logPath)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "invalid kernel flag") {
			return fmt.Errorf("%w on %s: %s", cluster.ErrNodeRefused, nodeName, strings.TrimSpace(line))
		}
	}
	return fmt.Errorf("%s ended in the guest (%v); the end of its log: %s", name, ended, logfile.Tail(logPath)) //nolint:errorlint // it is nil after a clean exit
}

func (c *vmCluster) stop(ctx context.Context, s *service) error {
	s.stopping.Store(true)
	if _, err := c.Exec(ctx, nil, "pkill", "--oldest", "--exact", s.name); err != nil {
		return err
	}
	select {
	case <-s.ended:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
