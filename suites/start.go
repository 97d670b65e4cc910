// Package suites gives your own tests a hardened cluster, under Ginkgo, plain go test or e2e-framework.
//
//	cluster, err := suites.Start(ctx, suites.Options{Kubernetes: "1.34", Profiles: []string{"restricted"}})
//	outcome, err := cluster.Deploy(ctx, suites.Workload{Path: "chart", Namespace: "app"})
//	Expect(outcome).To(suites.BeAdmitted())
//
// It takes the same GAUNTLET_ variables as the command.
package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/e2e-framework/klient"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/environment"
	"github.com/gauntlet-e2e/gauntlet/internal/input/policies"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
)

// Options describe a cluster. The zero value is the default version under the profile restricted, with no node.
type Options struct {
	// Kubernetes is a version, such as 1.34 or 1.30.3.
	Kubernetes string
	// Profiles are combined, as with --profile.
	Profiles         []string
	ExemptNamespaces []string
	// Policies are paths, as with --policy.
	Policies []string
	// Provider defaults to the cheapest one that has the profiles. Name one with nodes, such as kind, to run pods.
	Provider string
	// StableFor is how long pods must stay up to be ready. It defaults to 30 seconds.
	StableFor time.Duration
	// Artifacts is the folder for logs and evidence. Without one, none are kept.
	Artifacts string
}

// Cluster is a running cluster whose hardening has been proved.
type Cluster struct {
	session *runner.Session
	client  klient.Client
	target  check.Target
	assets  asset.Store
	close   func() error
	// artifacts may lie inside a workload's folder, and is no input.
	artifacts string

	mutex sync.Mutex
	// deployed counts the calls of Deploy, and cleanups has those that Reset has yet to undo.
	deployed int
	cleanups []runner.Cleanup
	// unproved are the policies of earlier calls. Each is a gap for a later workload to which it applies.
	unproved []manifest.Object
}

// Start returns once the cluster has shown that it enforces the profiles. It stops when the context ends, or when it is closed.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	assets, assetsErr := environment.Flags{}.Assets()
	images, imagesErr := environment.Flags{}.Folder("images")
	if err := errors.Join(assetsErr, imagesErr); err != nil {
		return nil, err
	}
	options.Kubernetes = cmp.Or(options.Kubernetes, profile.KubernetesOf(options.Profiles), assets.DefaultKubernetes(ctx))
	wanted, err := options.cluster(func(file asset.File) ([]byte, error) { return assets.File(ctx, file) })
	if err != nil {
		return nil, err
	}
	chosen, group, err := options.chooseProvider(ctx, wanted, provider.Config{Assets: assets})
	if err != nil {
		return nil, err
	}
	session, err := runner.Open(ctx, group, runner.Options{
		Provider:  chosen,
		Artifacts: options.Artifacts,
		Ledger:    ledger.Ledger(environment.StateDir(assets)),
		Images:    image.Options{Dir: images, Offline: assets.Offline},
		Timeouts:  timeout.Config{StableFor: options.StableFor},
	})
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", group.Title(), err)
	}
	c := &Cluster{session: session, artifacts: options.Artifacts, assets: assets, target: check.Target{Cluster: wanted, State: result.Admitted}}
	if chosen.Capabilities().Has(capability.Node) {
		c.target.State = result.Ready
	}
	c.close = sync.OnceValue(func() error { return session.Close(ctx) })
	// Close returns the same error to whoever calls it later.
	context.AfterFunc(ctx, func() { _ = c.Close() })
	if c.client, err = session.Client.Klient(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close stops the cluster, and returns once it is gone. It can be called more than once.
func (c *Cluster) Close() error {
	return c.close()
}

// Client is e2e-framework's client, with an administrator's rights. Its RESTConfig serves any other.
func (c *Cluster) Client() klient.Client {
	return c.client
}

func (o Options) cluster(fetch chart.Fetch) (wanted scenario.Cluster, err error) {
	wanted.AnyPatch = !release.NamesPatch(o.Kubernetes)
	if wanted.Kubernetes, err = release.Kubernetes(o.Kubernetes); err != nil {
		return wanted, fmt.Errorf("the option Kubernetes: %w", err)
	}
	request := profile.Request{Kubernetes: wanted.Kubernetes, ExemptNamespaces: o.ExemptNamespaces}
	for _, text := range o.Profiles {
		name, err := profile.ParseName(text)
		if err != nil {
			return wanted, fmt.Errorf("the option Profiles: %w", err)
		}
		request.Names = append(request.Names, name)
	}
	if request.Policies, err = (&policies.Reader{Kubernetes: wanted.Kubernetes, Fetch: fetch}).ReadAll(o.Policies); err != nil {
		return wanted, fmt.Errorf("the option Policies: %w", err)
	}
	wanted.Profile, err = profile.Resolve(request)
	return wanted, err
}

func (o Options) chooseProvider(ctx context.Context, wanted scenario.Cluster, config provider.Config) (cluster.Provider, plan.Group, error) {
	candidates := slices.DeleteFunc(config.All(), func(one cluster.Provider) bool { return o.Provider != "" && one.Name() != o.Provider })
	if len(candidates) == 0 {
		return nil, plan.Group{}, fmt.Errorf("the option Provider: gauntlet starts no cluster with %q; use local, or one with nodes such as kind", o.Provider)
	}
	planned, err := planner.Make([]scenario.Case{{Cluster: wanted}}, planner.Describe(ctx, candidates...))
	if err != nil {
		return nil, plan.Group{}, err
	}
	if len(planned.Groups) == 0 {
		return nil, plan.Group{}, errors.New(planned.Unrun[0].Reason)
	}
	group := planned.Groups[0]
	return candidates[slices.IndexFunc(candidates, func(one cluster.Provider) bool { return one.Name() == group.Provider })], group, nil
}
