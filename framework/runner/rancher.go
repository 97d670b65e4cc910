package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// rancherLink is a session's Rancher server, and what is to be removed when the session ends.
type rancherLink struct {
	client  *rancher.Client
	server  *rancher.Server
	imports []*rancher.Import
}

// importAgent deploys the manifest that a Rancher server writes for this cluster. A later step gets the same cluster's again.
func (r *caseRun) importAgent(ctx context.Context, wanted scenario.Import) error {
	if err := r.connectRancher(ctx, wanted.Version); err != nil {
		return err
	}
	isNew := r.imported == nil
	if isNew {
		r.imported = r.rancher.client.NewImport(fmt.Sprintf("%s-%d", r.Session.Name, len(r.rancher.imports)+1))
		r.rancher.imports = append(r.rancher.imports, r.imported)
	}
	askCtx, cancel := timeout.Within(ctx, r.options.Timeouts.Connect, "importing the cluster")
	defer cancel()
	objects, err := r.imported.Register(askCtx)
	if err == nil && isNew {
		err = r.record(proof.Run(askCtx, []proof.Proof{{Name: "Rancher shows no connection before the agent", Prove: r.mustBeInactive}}))
	}
	for i := 0; err == nil && i < len(wanted.Patches); i++ {
		objects, err = wanted.Patches[i].Apply(objects)
	}
	if err != nil {
		return err
	}
	for i := range objects {
		objects[i].Origin, objects[i].Component = wanted.Origin, rancher.AgentName
	}
	objects = manifest.Place(objects, rancher.Namespace)
	if err := r.deployment.CheckAbsent(ctx, objects); err != nil {
		return err
	}
	return r.deploy(ctx, objects)
}

func (r *caseRun) mustBeInactive(ctx context.Context) (string, error) {
	status, err := r.imported.Status(ctx)
	if err == nil && status.Active {
		err = errors.New("the cluster is active with no agent, so that state would prove nothing")
	}
	return "the cluster is " + status.Text, err
}

// connectRancher needs no lock, since a case that imports has the cluster to itself.
func (s *Session) connectRancher(ctx context.Context, version string) (err error) {
	link, traits := &s.rancher, s.cluster.Traits()
	switch {
	case link.client != nil && (link.server == nil || link.server.Version == version):
		return nil
	case link.server != nil:
		return cluster.Unprovable("a Rancher server that gauntlet has started cannot change its version")
	case s.options.Rancher.URL != "":
		ctx, cancel := timeout.Within(ctx, s.options.Timeouts.Connect, "connecting to Rancher")
		defer cancel()
		client, err := rancher.Connect(ctx, s.options.Rancher, s.options.Timeouts.Download, &s.secrets)
		if err == nil {
			link.client = client
		}
		return err
	case traits.Borrowed || s.runsPods() && traits.Network == "":
		return cluster.Unprovable("these nodes could not reach a Rancher server in a container; name one with --rancher-url")
	}
	ctx, cancel := timeout.Within(ctx, s.options.Timeouts.Boot, "starting the Rancher server")
	defer cancel()
	s.options.Progress.Begin("starting a Rancher server")
	server := rancher.Server{Cluster: s.Name, Version: version, Network: traits.Network, Offline: s.options.Images.Offline}
	if err := server.Available(ctx); err != nil {
		return err
	}
	if link.server = &server; s.entry != nil {
		s.entry.RancherServer = true
		if err := s.entry.Save(); err != nil {
			return err
		}
	}
	client, err := server.Start(ctx, s.options.Timeouts.Download, &s.secrets)
	if err == nil {
		link.client = client
	}
	return err
}

// addConnection holds an agent that is Ready to what its server says, since the pod is Ready whenever its process is up.
func (r *caseRun) addConnection(ctx context.Context, findings []observe.Finding) error {
	applied := r.deployment.Current()
	index := slices.IndexFunc(findings, func(finding observe.Finding) bool {
		return finding.State == result.Ready && slices.ContainsFunc(applied, func(one deploy.Applied) bool {
			return rancher.IsAgent(one.Object) && one.Object.ID() == finding.Workload.Workload
		})
	})
	if index < 0 {
		return nil
	}
	agent := &findings[index]
	if r.imported == nil {
		r.skipCheck(agent.Workload.Workload, "it is Ready even when it is not connected, and no server was asked; use rancher-agent with server: true")
		return nil
	}
	status, err := r.imported.AwaitActive(ctx, r.options.Timeouts.Connect)
	if err == nil && !status.Active {
		agent.State, agent.Reason = result.Stuck, fmt.Sprintf("its pod is Ready, but after %s Rancher has the cluster as %s", r.options.Timeouts.Connect, status.Text)
	} else if err == nil {
		agent.Reason = "Rancher has the cluster as " + status.Text
		r.skipCheck("what Rancher installs once it is connected", "only what had come by then was judged; name more in expect.workloads")
	}
	return err
}

// closeRancher leaves the user's server as it was, or removes the session's own.
func (s *Session) closeRancher(ctx context.Context) error {
	ctx, cancel := timeout.Within(context.WithoutCancel(ctx), s.options.Timeouts.Cleanup, "leaving Rancher")
	defer cancel()
	if s.rancher.server != nil {
		return s.rancher.server.Remove(ctx)
	}
	var faults []error
	for _, imported := range s.rancher.imports {
		faults = append(faults, imported.Remove(ctx))
	}
	return errors.Join(faults...)
}

// saveRancherLog keeps what can be read, as the server may have ended.
func (r *caseRun) saveRancherLog(ctx context.Context, path string) error {
	if r.imports() && r.rancher.server != nil {
		if log, err := r.rancher.server.Log(context.WithoutCancel(ctx)); err == nil {
			return r.saveText(path, log)
		}
	}
	return nil
}

func (r *caseRun) imports() bool {
	return slices.ContainsFunc(r.Steps, scenario.Step.Imports)
}
