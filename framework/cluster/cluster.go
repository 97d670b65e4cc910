// Package cluster defines what a provider of clusters does. The providers are in the folders below.
package cluster

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// Provider starts clusters of one kind.
type Provider interface {
	Name() string
	Capabilities() capability.Set
	// Available returns why the provider cannot run on this machine, and what to install.
	// Something that is installed and broken is left for Start to report, so that it is an error and not a skip.
	Available(ctx context.Context) error
	// Start returns a cluster whose API server answers and whose nodes are Ready. After an error nothing is left
	// running. The context bounds the start, not the cluster's life.
	Start(ctx context.Context, spec Spec) (Cluster, error)
	// Remove deletes what is left of the named cluster after its owner was killed. It is no error if nothing is.
	Remove(ctx context.Context, name string) error
}

// SiteOf says where a provider's clusters are made, for one that can make them in several places, and is otherwise "".
// Only a provider with the same site can remove them.
func SiteOf(ctx context.Context, provider Provider) string {
	if sited, ok := provider.(interface{ Site(context.Context) string }); ok {
		return sited.Site(ctx)
	}
	return ""
}

// Spec describes a cluster to start.
type Spec struct {
	// Name is unique on this machine, and a DNS label of at most 30 characters that starts with "gauntlet-".
	Name       string
	Kubernetes release.Version
	// AnyPatch lets the provider start another patch release of the same minor.
	AnyPatch bool
	Profile  profile.Profile
	// WorkDir is an empty private folder for keys and state. The caller removes it.
	WorkDir string
	// LogDir is where the components' logs go, as NAME.log.
	LogDir   string
	Timeouts timeout.Config
	Progress progress.Func
}

// Cluster is a running cluster.
type Cluster interface {
	// RESTConfig has an administrator's credentials. They, and the address, stay valid across Reconfigure.
	RESTConfig() *rest.Config
	// Nodes has the control plane's node first. It is empty where no pod runs.
	Nodes() []Node
	Traits() Traits
	// Reconfigure gives the API server the profile's admission file and flags, and returns once it has restarted
	// with them and answers. Running pods are left alone.
	Reconfigure(ctx context.Context, hardening profile.Profile) error
	// Failure receives the cause if a part of the cluster dies.
	Failure() <-chan error
	// Stop ends all that the cluster runs.
	Stop(ctx context.Context) error
}

// Traits are what sets one running cluster apart from another.
type Traits struct {
	// Slowdown multiplies the default bounds on waiting for pods. Zero means 1.
	Slowdown int
	// Isolated is set if the nodes reach no registry.
	Isolated bool
	// ControlPlane is where its programs run. If other clusters' run there too, commands get this one's working folder in
	// CONTROL_PLANE_FOLDER.
	ControlPlane Machine
	// EmbeddedEtcd is the data folder of an etcd that is no process of its own.
	EmbeddedEtcd string
	// Etcd is where etcd runs, if that is not ControlPlane.
	Etcd Machine
	// Network is the engine's network that the nodes are in, where they are containers.
	Network string
	// SelfHardened is set where the cluster puts its profile in force by itself, so that nothing may be added to it.
	SelfHardened bool
	// Borrowed is set for a cluster that is the user's. Its nodes run no command, and only what a run makes may be changed.
	Borrowed bool
	// Genuine lists the entries of Profile.Modelled of which the cluster has the real thing.
	Genuine []string
	// Cleared is set for a cluster that later runs will use. It is to be called once all that this run made is known to be gone.
	Cleared func() error
	// Keep, if set, is to be called before the cluster is left running for later runs.
	Keep func(context.Context) error
}

// ErrLeftovers is wrapped by the error of a start that failed, and whose cluster could then not be removed.
var ErrLeftovers = errors.New("`gauntlet clean` will remove what is left")

// Unprovable is the reason why a case cannot be proved on the cluster that it got, which makes it a skip.
type Unprovable string

func (u Unprovable) Error() string {
	return string(u)
}
