package controlplane

import (
	"context"

	"github.com/gauntlet-e2e/gauntlet/internal/provider/sccwebhook"
)

// listenForSCC comes before the proxy for nodes, which lets the API server's calls to this one stay on the host.
func (c *ControlPlane) listenForSCC(ctx context.Context) (err error) {
	if c.spec.Profile.OpenShift == nil {
		return nil
	}
	if c.scc, err = sccwebhook.Listen(ctx, *c.spec.Profile.OpenShift); err == nil {
		c.stops = append(c.stops, c.scc.Close)
	}
	return err
}

func (c *ControlPlane) installSCC(ctx context.Context) error {
	if c.scc == nil {
		return nil
	}
	return c.scc.Install(ctx, c.RESTConfig())
}
