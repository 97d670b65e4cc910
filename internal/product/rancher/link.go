package rancher

import (
	"context"
	"errors"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// Link connects one cluster to a Rancher server: the user's, or one that it starts.
// It needs no lock, because a case that imports has the cluster to itself.
type Link struct {
	Options Options
	// Name is the cluster's.
	Name     string
	Cluster  cluster.Cluster
	Offline  bool
	Timeouts timeout.Config
	Progress progress.Func
	Secrets  *secret.Set
	// BeforeServer is called before a server's container is made, so that it can be found after a kill.
	BeforeServer func() error

	client  *Client
	server  *Server
	imports []*Import
}

func (l *Link) connect(ctx context.Context, version string) error {
	traits := l.Cluster.Traits()
	switch {
	case l.client != nil && (l.server == nil || l.server.Version == version):
		return nil
	case l.server != nil:
		return cluster.Unprovable("a Rancher server that gauntlet has started cannot change its version")
	case l.Options.URL != "":
		ctx, cancel := timeout.Within(ctx, l.Timeouts.Connect, "connecting to Rancher")
		defer cancel()
		return l.use(Connect(ctx, l.Options, l.Timeouts.Download, l.Secrets))
	case traits.UserOwned || len(l.Cluster.Nodes()) > 0 && traits.Network == "":
		return cluster.Unprovable("these nodes could not reach a Rancher server in a container; name one with --rancher-url")
	}
	ctx, cancel := timeout.Within(ctx, l.Timeouts.Boot, "starting the Rancher server")
	defer cancel()
	l.Progress.Begin("starting a Rancher server")
	server := Server{Cluster: l.Name, Version: version, Network: traits.Network, Offline: l.Offline}
	if err := server.ensureImage(ctx); err != nil {
		return err
	}
	l.server = &server
	if err := l.BeforeServer(); err != nil {
		return err
	}
	return l.use(server.start(ctx, l.Timeouts.Download, l.Secrets))
}

func (l *Link) use(client *Client, err error) error {
	if err == nil {
		l.client = client
	}
	return err
}

// Close removes the imports from the user's server, or removes the server that the link started.
func (l *Link) Close(ctx context.Context) error {
	ctx, cancel := timeout.Within(context.WithoutCancel(ctx), l.Timeouts.Cleanup, "leaving Rancher")
	defer cancel()
	if l.server != nil {
		return l.server.Remove(ctx)
	}
	var faults []error
	for _, imported := range l.imports {
		faults = append(faults, imported.Remove(ctx))
	}
	return errors.Join(faults...)
}
