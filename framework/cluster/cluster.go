// Package cluster defines the interfaces that a provider of clusters implements. Package local has one provider.
package cluster

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// Provider starts clusters of one kind.
type Provider interface {
	Name() string
	Capabilities() capability.Set
	// Available returns why the provider cannot run on this machine, and what to install.
	// If a tool is installed but broken, Start reports that instead, so that the cases end as errors and not as skips.
	Available(ctx context.Context) error
	// Start returns a cluster whose API server answers and whose nodes are Ready. After an error nothing is left
	// running. The context bounds the start, not the cluster's life.
	Start(ctx context.Context, spec Spec) (Cluster, error)
	// Remove deletes what is left of the named cluster after its owner was killed. It is no error if nothing is.
	Remove(ctx context.Context, name string) error
}

// SiteOf returns where a provider makes its clusters, such as the address of a Docker daemon, or "" if it has no Site method.
// Only a provider with the same site can remove those clusters.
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
	// RESTConfig returns an administrator's credentials. They and the address stay valid across Reconfigure.
	RESTConfig() *rest.Config
	// Nodes returns the nodes, the control plane's first. It is empty for a cluster that runs no pods.
	Nodes() []Node
	Traits() Traits
	// Reconfigure gives the API server the profile's admission file and flags, and returns once it has restarted
	// with them and answers. Running pods are left alone.
	Reconfigure(ctx context.Context, hardening profile.Profile) error
	// Failure receives the cause if a part of the cluster dies.
	Failure() <-chan error
	// Stop stops everything that the cluster runs.
	Stop(ctx context.Context) error
}

// Traits describe how one running cluster differs from another.
type Traits struct {
	// Slowdown multiplies the default bounds on waiting for pods. Zero means 1.
	Slowdown int
	// NoRegistry is set if the nodes reach no registry.
	NoRegistry bool
	// ControlPlane is the machine that runs the control plane. If that machine is shared with other clusters, it gives
	// each command this cluster's work folder in the variable CONTROL_PLANE_FOLDER.
	ControlPlane Machine
	// EmbeddedEtcd is etcd's data folder, if etcd runs inside gauntlet's own process.
	EmbeddedEtcd string
	// Etcd is where etcd runs, if that is not ControlPlane.
	Etcd Machine
	// Network is the Docker or Podman network of the nodes, if they are containers.
	Network string
	// UnpolicedEgress describes the connections of pods that the nodes do not hold to a NetworkPolicy, if there are any.
	UnpolicedEgress string
	// EnforcesOwnProfile is set if the cluster enforces its profile by itself, so gauntlet must not install the profile's objects.
	EnforcesOwnProfile bool
	// UserOwned is set for the user's own cluster. gauntlet runs no command on its nodes, and changes only what it has created.
	UserOwned bool
	// NotModelled lists the entries of Profile.Modelled that this cluster really has, so that they are not imitated.
	NotModelled []string
	// SELinuxPolicy is set if the nodes have a real host's policy.
	SELinuxPolicy *result.SELinuxPolicy
	// OnLoopback is set if the API server can call a program on this machine's loopback, such as a policy engine.
	// Assets is where such programs come from. It is nil if a run may start none.
	OnLoopback bool
	Assets     *asset.Store
	// MarkClean is set for a cluster that later runs will reuse. A run calls it after it has removed everything that it created.
	MarkClean func() error
	// BeforeKeep, if set, is called before the cluster is left running for later runs.
	BeforeKeep func(context.Context) error
}

// ErrLeftovers is wrapped by the error when a provider could not remove what it had created.
var ErrLeftovers = errors.New("`gauntlet clean` will remove what is left")

// Unprovable is an error that says why a case cannot be proved on its cluster. The case is skipped.
type Unprovable string

func (u Unprovable) Error() string {
	return string(u)
}
