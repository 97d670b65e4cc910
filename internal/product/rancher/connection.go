package rancher

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
)

// Connection is one case's use of the Rancher server.
type Connection struct {
	link *Link
	// isWanted is set once the case has asked for an import. imported is nil until the server has been reached.
	isWanted bool
	imported *Import
}

// NewConnection returns a connection for a case that has not imported the cluster yet.
func (l *Link) NewConnection() *Connection {
	return &Connection{link: l}
}

// Register returns the import manifest for this cluster. A second call reuses the first call's registration.
func (c *Connection) Register(ctx context.Context, wanted scenario.Import) (_ []manifest.Object, controls []result.Control, _ error) {
	c.isWanted = true
	if err := c.link.connect(ctx, wanted.Version); err != nil {
		return nil, nil, err
	}
	isNew := c.imported == nil
	if isNew {
		c.imported = c.link.client.NewImport(fmt.Sprintf("%s-%d", c.link.Name, len(c.link.imports)+1))
		c.link.imports = append(c.link.imports, c.imported)
	}
	ctx, cancel := timeout.Within(ctx, c.link.Timeouts.Connect, "importing the cluster")
	defer cancel()
	objects, err := c.imported.Register(ctx)
	if err == nil && isNew {
		controls, err = proof.Run(ctx, []proof.Proof{{Name: "Rancher shows no connection before the agent", Prove: c.mustBeInactive}})
	}
	for i := 0; err == nil && i < len(wanted.Patches); i++ {
		objects, err = wanted.Patches[i].Apply(objects)
	}
	for i := range objects {
		objects[i].Origin = wanted.Origin
		objects[i].Component = agentName
	}
	return manifest.Place(objects, Namespace), controls, err
}

func (c *Connection) mustBeInactive(ctx context.Context) (string, error) {
	status, err := c.imported.Status(ctx)
	if err == nil && status.Active {
		err = errors.New("the cluster is active with no agent, so that state would prove nothing")
	}
	return "the cluster is " + status.Text, err
}

// IsAgent reports whether an object is the workload of Rancher's agent.
func (*Connection) IsAgent(object manifest.Object) bool {
	return IsAgent(object)
}

// Confirm waits for the server to show the cluster as active, and marks the agent as stuck if it does not.
func (c *Connection) Confirm(ctx context.Context, agent *result.Workload) ([]result.NotChecked, error) {
	if c.imported == nil {
		return []result.NotChecked{{
			Object: agent.Workload, Reason: "it is Ready even when it is not connected, and no server was asked; use rancher-agent with server: true",
		}}, nil
	}
	status, err := c.imported.AwaitActive(ctx, c.link.Timeouts.Connect)
	if err != nil {
		return nil, err
	}
	if !status.Active {
		agent.State = result.Stuck
		agent.Reason = fmt.Sprintf("its pod is Ready, but after %s Rancher has the cluster as %s", c.link.Timeouts.Connect, status.Text)
		return nil, nil
	}
	agent.Reason = "Rancher has the cluster as " + status.Text
	return []result.NotChecked{{
		Object: "what Rancher installs once it is connected", Reason: "in the namespaces cattle-*, only the workloads that expect names were judged",
	}}, nil
}

// InstallsIn reports whether Rancher puts workloads in a namespace once the cluster is imported, such as its webhook and Fleet's agent.
// Those come at their own pace, so they would count in one run and not in the next.
func (c *Connection) InstallsIn(namespace string) bool {
	return c.imported != nil && strings.HasPrefix(namespace, "cattle-")
}

// CheckNoTraces returns an error if the cluster was imported, because Rancher may then have left objects anywhere in it.
func (c *Connection) CheckNoTraces() error {
	if c.imported != nil {
		return errors.New("the cluster was imported into Rancher, which may have left anything anywhere")
	}
	return nil
}

// Logs returns the server's log, if gauntlet started the server and can still read it.
func (c *Connection) Logs(ctx context.Context) map[string]string {
	if c.isWanted && c.link.server != nil {
		if log, err := c.link.server.log(context.WithoutCancel(ctx)); err == nil {
			return map[string]string{"rancher.log": log}
		}
	}
	return nil
}
