// Package cluster defines what a provider of clusters does. The providers are in the folders below.
package cluster

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/progress"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

// Provider starts clusters of one kind.
type Provider interface {
	Name() string
	Capabilities() capability.Set
	// Available returns why the provider cannot run on this machine, and what to install.
	Available(ctx context.Context) error
	// Start returns a cluster whose API server answers. After an error nothing is left running.
	// The context bounds the start, not the cluster's life.
	Start(ctx context.Context, spec Spec) (Cluster, error)
}

// Spec describes a cluster to start.
type Spec struct {
	Kubernetes release.Version
	Profile    profile.Profile
	// WorkDir is an empty private folder for keys and state. The caller removes it.
	WorkDir string
	// LogDir is where the components' logs go, as NAME.log.
	LogDir   string
	Timeouts timeout.Config
	Progress progress.Func
}

// Cluster is a running cluster.
type Cluster interface {
	// RESTConfig has an administrator's credentials.
	RESTConfig() *rest.Config
	// Failure receives the cause if a part of the cluster dies.
	Failure() <-chan error
	// Stop ends all that the cluster runs.
	Stop(ctx context.Context) error
}
