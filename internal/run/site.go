// Package run takes one case through a cluster whose hardening has been proved. Each stage is a type that holds only what it needs:
//
//	guard      the hardening in force, and the proofs that it stays so
//	deployer   sends objects, with their images
//	releases   installs charts and follows their hooks
//	engines    waits for policy engines to load the case's policies
//	observer   watches the workloads until they settle
//	rehearsal  judges the pods that no controller has made
//	hearing    asks webhooks and policies about what they may have missed
//	denials    reads what SELinux has denied
//	journal    collects the result
package run

import (
	"context"
	"errors"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/denial"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// Site is the cluster on which cases run.
type Site struct {
	Client   *kube.Client
	Cluster  cluster.Cluster
	Images   *image.Supplier
	Timeouts timeout.Config
	Progress progress.Func
}

// RunsPods reports whether the cluster has a node.
func (s Site) RunsPods() bool {
	return len(s.Cluster.Nodes()) > 0
}

// OwnNodes returns the nodes on which commands may be run.
func (s Site) OwnNodes() []cluster.Node {
	if s.Cluster.Traits().Borrowed {
		return nil
	}
	return s.Cluster.Nodes()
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

// Hardening is a profile that a cluster has been shown to have, and the means of watching it from then on.
type Hardening struct {
	Profile    profile.Profile
	Watcher    *observe.Watcher
	Prover     *control.Prover
	Controls   []result.Control
	Benchmark  []result.CISControl
	NotChecked []result.NotChecked
}

// IsSkip tells an error that means that a case cannot be proved here from one that means that something is broken.
func IsSkip(err error) bool {
	_, unprovable := errors.AsType[cluster.Unprovable](err)
	return unprovable || errors.Is(err, asset.ErrUnavailable)
}

// workspace is what nearly every stage works with.
type workspace struct {
	Site
	// followsPods is set where the case is about more than admission, and the cluster has a node.
	followsPods bool
	deployment  *deploy.Deployment
	// books say what the case has been given, and what has judged it.
	books   *account.Ledger
	journal *journal
}
