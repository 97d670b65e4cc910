// Package kube is the connection to a cluster's API server.
package kube

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/e2e-framework/klient"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// Client talks to one API server as its administrator. It is safe for concurrent use.
type Client struct {
	// Version is what the server says that it is.
	Version  release.Version
	Typed    kubernetes.Interface
	Metadata metadata.Interface
	// Objects handles objects of any kind.
	Objects client.Client
	// Owner is set where the cluster is not the run's own. It is the run's name, for Mark.
	Owner string

	config      *rest.Config
	discovering sync.Mutex
	namespaced  []schema.GroupVersionResource

	impersonating sync.Mutex
	users         map[string]User
}

// Connect builds a client and asks the server for its version.
func Connect(ctx context.Context, config *rest.Config) (*Client, error) {
	return ConnectAs(ctx, config, "")
}

// ConnectAs is Connect for a cluster that is not the run's own. It sets Owner.
func ConnectAs(ctx context.Context, config *rest.Config, owner string) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config), Owner: owner, users: map[string]User{}}
	// Nobody else uses a server that the run started, so there is no need to limit the rate.
	if owner == "" {
		c.config.QPS = -1
	}
	c.config.UserAgent = "gauntlet"
	c.config.WarningHandlerWithContext = warningHandler{}
	c.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tagging{next} })

	typed, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	c.Typed = typed
	if c.Metadata, err = metadata.NewForConfig(c.config); err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	if c.Objects, err = c.NewObjects(); err != nil {
		return nil, err
	}
	info, err := typed.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking the API server for its version: %w", err)
	}
	if c.Version, err = release.ParseBuild(info.GitVersion); err != nil {
		return nil, fmt.Errorf("reading the API server's version: %w", err)
	}
	return c, nil
}

// RESTConfig returns a copy of what the client connects with.
func (c *Client) RESTConfig() *rest.Config {
	return rest.CopyConfig(c.config)
}

// Klient returns an e2e-framework client. Each call gives a new one, since a klient remembers the last namespace that
// it was given and so cannot be shared between goroutines.
func (c *Client) Klient() (klient.Client, error) {
	created, err := klient.New(c.RESTConfig())
	if err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	return created, nil
}

// NewObjects returns a client like Objects that has not yet learned any kinds.
func (c *Client) NewObjects() (client.Client, error) {
	created, err := c.Klient()
	if err != nil {
		return nil, err
	}
	return resending{created.Resources().GetControllerRuntimeClient()}, nil
}

// User has the clients that impersonate one user.
type User struct {
	Typed   kubernetes.Interface
	Objects client.Client
}

// As returns clients that impersonate the named user.
func (c *Client) As(name string) (User, error) {
	c.impersonating.Lock()
	defer c.impersonating.Unlock()
	if user, isKnown := c.users[name]; isKnown {
		return user, nil
	}
	config := c.RESTConfig()
	config.Impersonate = rest.ImpersonationConfig{UserName: name}
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return User{}, err
	}
	objects, err := client.New(config, client.Options{Mapper: c.Objects.RESTMapper()})
	if err != nil {
		return User{}, err
	}
	c.users[name] = User{Typed: typed, Objects: resending{objects}}
	return c.users[name], nil
}

// Kubeconfig returns a kubeconfig with one context, for a configuration that has a client certificate.
func Kubeconfig(name string, config *rest.Config) api.Config {
	return api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}
