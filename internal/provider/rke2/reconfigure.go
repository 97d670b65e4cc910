package rke2

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

// Reconfigure does what an operator does: it names another admission file, and restarts RKE2 on each server in turn.
func (c *rke2Cluster) Reconfigure(ctx context.Context, hardening profile.Profile) error {
	if !c.spec.Kubernetes.AtLeast(1, 25, 0) {
		return cluster.Unprovable("before 1.25 RKE2 takes no admission file, so it cannot be reconfigured")
	}
	c.spec.Profile.AdmissionConfig = hardening.AdmissionConfig
	c.generation++
	var steps []nodes.Step
	for _, n := range c.nodes {
		if n.role.HasAPIServer() {
			steps = append(steps, nodes.Step{Task: "restarting RKE2 on " + n.label, Run: func(ctx context.Context) error { return c.replaceAPIServer(ctx, n) }})
		}
	}
	steps = append(steps,
		nodes.Step{Task: "waiting for the API server", Run: func(ctx context.Context) error { return timeout.PollSlowly(ctx, c.checkAPIServer) }},
		// They exit if they lose their lease while the API server is away, and must then be elected again.
		nodes.Step{Task: "waiting for the controllers", Run: func(ctx context.Context) error { return nodes.AwaitControllers(ctx, c.client) }},
	)
	return c.Perform(ctx, c.spec.Timeouts.Boot, "reconfiguring RKE2", steps...)
}

// replaceAPIServer restarts RKE2 and waits for the new API server's process, which starts some time after RKE2 is back.
func (c *rke2Cluster) replaceAPIServer(ctx context.Context, n *node) error {
	if err := c.configure(ctx, n); err != nil {
		return err
	}
	if err := n.restart(ctx); err != nil {
		return err
	}
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		// The script fails while there is no server.
		found, _ := n.Exec(ctx, strings.NewReader(admissionFlagsScript), "sh", "-s")
		if flags := strings.Fields(string(found)); len(flags) != 1 || !strings.HasSuffix(flags[0], c.admissionFile()) {
			return fmt.Errorf("the API server on %s runs with %q", n.name, flags)
		}
		return nil
	})
}

//go:embed admission-flags.sh
var admissionFlagsScript string
