// Package run takes one case through a cluster whose hardening has been proved. Each stage is a type that holds only what it needs:
//
//	guard        proves the hardening again after each change to the cluster
//	deployer     sends objects, with their images
//	prediction   takes the place of the controllers, in a case that is judged by dry runs
//	releases     installs charts and follows their hooks
//	hosted       loads the case's policies into the engines beside the API server
//	engines      waits for policy engines in the cluster's pods to load them
//	observer     watches the workloads until they settle
//	rehearsal    sends, as dry runs, the pods that no controller has made
//	policyCheck  sends workloads again to the webhooks and policies that may have missed them
//	hearing      gets every answer of the engines beside the API server
//	denials      reads what SELinux has denied
//	drops        names the network policy that keeps a workload or a probe from working
//	journal      collects the result
package run

import (
	"context"
	"errors"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/denial"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/host"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// Site is the cluster on which cases run.
type Site struct {
	Client  *kube.Client
	Cluster cluster.Cluster
	Images  *image.Supplier
	// Engines is nil where the API server could not call a program on this machine.
	Engines  *host.Host
	Timeouts timeout.Config
	Progress progress.Func
}

// RunsPods reports whether the cluster has a node.
func (s Site) RunsPods() bool {
	return len(s.Cluster.Nodes()) > 0
}

// OwnNodes returns the nodes on which commands may be run.
func (s Site) OwnNodes() []cluster.Node {
	if s.Cluster.Traits().UserOwned {
		return nil
	}
	return s.Cluster.Nodes()
}

// restartBound is for a change that may restart a node's services. RKE2 then imports all its images again.
func (s Site) restartBound() time.Duration {
	if s.Cluster.Traits().EnforcesOwnProfile {
		return s.Timeouts.Boot
	}
	return s.Timeouts.Apply
}

// NewDeployment returns an empty record of objects on the site.
func (s Site) NewDeployment(awaitPolicies func(context.Context) error) *deploy.Deployment {
	return deploy.New(deploy.Target{Client: s.Client, Nodes: s.Cluster.Nodes(), Timeouts: s.Timeouts, AwaitPolicies: awaitPolicies})
}

// SELinuxTarget returns the node whose denials are read.
func (s Site) SELinuxTarget() (denial.Target, error) {
	node, err := denial.NodeOf(s.Cluster.Nodes())
	return denial.Target{Client: s.Client, Node: node, Timeouts: s.Timeouts}, err
}

// Hardening is a profile that a cluster has been shown to have, with its proofs and the tools to watch and prove it again.
type Hardening struct {
	Profile    profile.Profile
	Watcher    *observe.Watcher
	Prover     *control.Prover
	Controls   []result.Control
	Benchmark  []result.CISControl
	NotChecked []result.NotChecked
}

// IsSkip reports whether an error means that a case cannot be proved here, as opposed to something being broken.
func IsSkip(err error) bool {
	_, unprovable := errors.AsType[cluster.Unprovable](err)
	return unprovable || errors.Is(err, asset.ErrUnavailable)
}
