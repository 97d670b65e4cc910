// Package existing runs cases on a cluster that the user names. It changes none of its settings.
package existing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

// Provider stands for one context of one kubeconfig. Neither has a default, so no cluster is used by accident.
type Provider struct {
	Kubeconfig string `json:"kubeconfig,omitempty"`
	Context    string `json:"context,omitempty"`
}

const (
	// The rate is limited because others use this server too.
	requestsPerSecond = 50
	requestBurst      = 100
	answerBound       = 30 * time.Second
)

// Name is "existing".
func (Provider) Name() string {
	return "existing"
}

// Capabilities are those that a cluster may have. The controls show which it does.
func (Provider) Capabilities() capability.Set {
	return capability.Set{capability.Admission, capability.Node, capability.SCC, capability.UserCluster}
}

// Available fails only if no cluster is named.
func (p Provider) Available(context.Context) error {
	if p.Kubeconfig == "" || p.Context == "" {
		return errors.New("name the cluster with both --kubeconfig and --context")
	}
	return nil
}

// Config loads the kubeconfig's context. It contacts no server.
func (p Provider) Config() (*rest.Config, error) {
	if err := p.Available(context.Background()); err != nil {
		return nil, err
	}
	file, err := clientcmd.LoadFromFile(p.Kubeconfig)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(file)
	}
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: cannot read %s: %w", p.Kubeconfig, err)
	}
	if file.Contexts[p.Context] == nil {
		return nil, fmt.Errorf("%s: %w", p.Kubeconfig, suggest.Unknown("context", p.Context, slices.Sorted(maps.Keys(file.Contexts))))
	}
	// Unlike the usual loader, this one falls back on neither a pod's own cluster nor localhost.
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, p.Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("%s: the context %q is incomplete: %w", p.Kubeconfig, p.Context, err)
	}
	config.QPS = requestsPerSecond
	config.Burst = requestBurst
	return config, nil
}

func (p Provider) connect(ctx context.Context, owner string) (*kube.Client, error) {
	config, err := p.Config()
	if err != nil {
		return nil, err
	}
	ctx, cancel := timeout.Within(ctx, answerBound, "reaching the cluster")
	defer cancel()
	client, err := kube.ConnectAs(ctx, config, owner)
	if err != nil {
		return nil, fmt.Errorf("the context %q: %w", p.Context, err)
	}
	return client, nil
}

// Version asks the cluster for its version of Kubernetes.
func (p Provider) Version(ctx context.Context) (release.Version, error) {
	client, err := p.connect(ctx, "")
	if err != nil {
		return release.Version{}, err
	}
	return client.Version, nil
}

// Serves returns why the cluster is not the one asked for. One that does not answer is left for Start to report.
func (p Provider) Serves(ctx context.Context, kubernetes release.Version, hardening profile.Profile, _ bool) error {
	if hardening.Has(profile.CIS) {
		return errors.New("the profile cis needs commands on the nodes, and gauntlet runs none on yours; use --provider kind")
	}
	if has, err := p.Version(ctx); err == nil && has.Series() != kubernetes.Series() {
		return fmt.Errorf("the case is for Kubernetes %s, and the cluster has %s; add --kubernetes %s to run it there", kubernetes.Series(), has, has.Series())
	}
	return nil
}

type site struct {
	Provider
	Server string `json:"server"`
}

// Site returns the context and the server's address, so that a context which now names another cluster is not mistaken for this one.
func (p Provider) Site(context.Context) string {
	where := site{Provider: p}
	if config, err := p.Config(); err == nil {
		where.Server = weburl.Redacted(config.Host)
	}
	encoded, _ := json.Marshal(where) // it has only strings
	return string(encoded)
}

// AtSite is the inverse of Site. For another provider's site, it returns a Provider that names no cluster.
func AtSite(encoded string) Provider {
	var where site
	_ = json.Unmarshal([]byte(encoded), &where)
	return where.Provider
}

// Start creates nothing. It connects, and checks that the user has the rights that every run needs.
func (p Provider) Start(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	if err := nodes.CheckName(spec.Name); err != nil {
		return nil, err
	}
	client, err := p.connect(ctx, spec.Name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := timeout.Within(ctx, answerBound, "reading the cluster")
	defer cancel()
	if err := checkRights(ctx, client); err != nil {
		return nil, fmt.Errorf("the context %q: %w", p.Context, err)
	}
	return newUserCluster(ctx, client)
}

func checkRights(ctx context.Context, client *kube.Client) error {
	for _, action := range []authorizationv1.ResourceAttributes{
		{Verb: "create", Resource: "namespaces"},
		{Verb: "delete", Resource: "namespaces"},
		{Verb: "list", Resource: "nodes"},
		{Verb: "watch", Resource: "pods"},
		{Verb: "watch", Resource: "events"},
		{Verb: "watch", Group: "apps", Resource: "deployments"},
	} {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}
		review, err := client.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if !review.Status.Allowed {
			return fmt.Errorf("its user may not %s %s in the whole cluster; use an administrator's context", action.Verb, action.Resource)
		}
	}
	return nil
}

// Remove deletes the objects that the named run made, and nothing else.
func (p Provider) Remove(ctx context.Context, name string) error {
	if err := nodes.CheckName(name); err != nil {
		return err
	}
	client, err := p.connect(ctx, name)
	if err != nil {
		return err
	}
	return sweep(ctx, client)
}
