package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"k8s.io/client-go/discovery"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

const askInterval = time.Second

// watchForHang fails the cluster if its API server stops answering. A request of a case would wait for minutes.
func (c *ControlPlane) watchForHang(ctx context.Context) error {
	config := c.RESTConfig()
	config.Timeout = askInterval
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.stops = append(c.stops, func() error {
		stop()
		return nil
	})
	go func() {
		// Only questions that time out are counted, so neither a restart nor a suspended machine is taken for a hang.
		for unanswered := time.Duration(0); unanswered < timeout.Silence; unanswered += askInterval {
			next := time.After(askInterval)
			if err := client.RESTClient().Get().AbsPath("/livez", "ping").MaxRetries(0).Do(ctx).Error(); !os.IsTimeout(err) && !errors.Is(err, context.DeadlineExceeded) {
				unanswered = -askInterval
			}
			select {
			case <-next:
			case <-ctx.Done():
				return
			}
		}
		c.fail(fmt.Errorf("%s has not answered for %s", apiServer, timeout.Silence))
	}()
	return nil
}
