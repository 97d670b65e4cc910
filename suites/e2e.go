package suites

import (
	"context"
	"errors"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
)

type clusterKey struct{}

// Setup is Start as a step of e2e-framework. It gives the configuration a client and a kubeconfig, and the context the cluster.
func Setup(options Options) env.Func {
	return func(ctx context.Context, config *envconf.Config) (context.Context, error) {
		started, err := Start(ctx, options)
		if err != nil {
			return ctx, err
		}
		kubeconfig, err := started.session.Kubeconfig()
		if err != nil {
			return ctx, errors.Join(err, started.Close())
		}
		config.WithKubeconfigFile(kubeconfig).WithClient(started.Client())
		return context.WithValue(ctx, clusterKey{}, started), nil
	}
}

// Finish closes the cluster that Setup has started, if it has.
func Finish() env.Func {
	return func(ctx context.Context, _ *envconf.Config) (context.Context, error) {
		if started := ClusterFrom(ctx); started != nil {
			return ctx, started.Close()
		}
		return ctx, nil
	}
}

// ClusterFrom returns the cluster that Setup has started, or nil.
func ClusterFrom(ctx context.Context) *Cluster {
	started, _ := ctx.Value(clusterKey{}).(*Cluster)
	return started
}
