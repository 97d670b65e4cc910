// Package kube is the connection to a cluster's API server.
package kube

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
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
}

// Connect builds a client and asks the server for its version.
func Connect(ctx context.Context, config *rest.Config) (*Client, error) {
	return ConnectAs(ctx, config, "")
}

// ConnectAs is Connect with an Owner.
func ConnectAs(ctx context.Context, config *rest.Config, owner string) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config), Owner: owner}
	// On a server that is this run's own, there is nobody to be fair to.
	if owner == "" {
		c.config.QPS = -1
	}
	c.config.UserAgent = "gauntlet"
	c.config.WarningHandlerWithContext = warningHandler{}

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

// Serves reports whether the server has an API group.
func (c *Client) Serves(ctx context.Context, group string) bool {
	return c.Typed.CoreV1().RESTClient().Get().AbsPath("/apis", group).Do(ctx).Error() == nil
}

// Klient returns an e2e-framework client. Each call gives a new one, since a klient remembers the last namespace that
// it was given and so cannot be shared between goroutines.
func (c *Client) Klient() (klient.Client, error) {
	created, err := klient.New(rest.CopyConfig(c.config))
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

// ObjectsAs is Objects for another user.
func (c *Client) ObjectsAs(user string) (client.Client, error) {
	created, err := client.New(c.configAs(user), client.Options{Mapper: c.Objects.RESTMapper()})
	return resending{created}, err
}

// As returns a client that acts as an ordinary user.
func (c *Client) As(user string) (kubernetes.Interface, error) {
	return kubernetes.NewForConfig(c.configAs(user))
}

func (c *Client) configAs(user string) *rest.Config {
	config := c.RESTConfig()
	config.Impersonate = rest.ImpersonationConfig{UserName: user}
	return config
}
