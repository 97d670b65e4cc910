package rancher

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// ServerMemoryMB is what Rancher asks for in a single container.
const ServerMemoryMB = 4096

// Server is a Rancher server in a container, for one cluster.
type Server struct {
	// Cluster is the name of that cluster, and Version the tag of Rancher's image.
	Cluster, Version string
	// Network is the engine's network in which pods can reach it. It defaults to the engine's own.
	Network string
	Offline bool

	// engine is set by ensureImage.
	engine engine.Engine
}

func (s Server) image() string {
	return "docker.io/rancher/rancher:" + s.Version
}

func (s Server) owner() string {
	return s.Cluster + "-rancher"
}

// ensureImage pulls the image if needed. The error is a cluster.Unprovable without an engine, and asset.ErrUnavailable without the image.
func (s *Server) ensureImage(ctx context.Context) (err error) {
	const advice = "or name a server of your own with --rancher-url"
	s.engine, err = engine.FindWithAPI(ctx)
	switch {
	case err != nil:
		return cluster.Unprovable("to start a Rancher server, " + err.Error() + "; " + advice)
	case s.engine.HasImage(ctx, s.image()):
		return nil
	case !s.Offline:
		return s.engine.Stream(ctx, nil, nil, "pull", s.image())
	}
	return s.engine.ExplainMissing(ctx, fmt.Errorf("the image %s is %w; load it, %s", s.image(), asset.ErrUnavailable, advice))
}

// errEnded is wrapped by the error for a server whose program has exited.
var errEnded = errors.New("the Rancher server ended")

// start returns a client once the server can write manifests. Call Remove after an error too.
func (s Server) start(ctx context.Context, stall time.Duration, secrets *secret.Set) (*Client, error) {
	// Rancher may exit while it starts. Its manual has Docker restart it, but that would change its port, so start it anew.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		client, err := s.startOnce(ctx, stall, secrets)
		if !errors.Is(err, errEnded) || attempt == attempts {
			return client, err
		}
		if err := s.Remove(ctx); err != nil {
			return nil, err
		}
	}
}

func (s Server) startOnce(ctx context.Context, stall time.Duration, secrets *secret.Set) (_ *Client, err error) {
	password := rand.Text()
	secrets.Add(password)
	running, err := s.engine.Run(ctx, engine.Container{
		Name: s.owner(), Cluster: s.owner(), Image: s.image(), Network: s.Network, Command: []string{"entrypoint.sh"},
		Env: map[string]string{"CATTLE_BOOTSTRAP_PASSWORD": password}, Volume: "/var/lib/rancher", Port: 443, Offline: s.Offline,
		Files: map[string]string{"/etc/rancher/k3s/config.yaml.d/gauntlet.yaml": s.k3sConfig()},
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer func() {
		if cause := context.Cause(ctx); err != nil && errors.Is(cause, errEnded) {
			err = cause
		}
		cancel(nil)
	}()
	go func() {
		if s.engine.Stream(ctx, nil, nil, "wait", s.owner()) == nil {
			last, _ := s.engine.Ask(ctx, "logs", "--tail=3", s.owner())
			cancel(fmt.Errorf("%w: %s", errEnded, secrets.Hide(last)))
		}
	}()
	// The certificate is self-signed. It need not be verified, because the port was just opened on loopback for this container.
	unverified := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	c := newClient("https://"+running.Published, &http.Client{Transport: unverified}, stall, secrets)
	// The server answers before it has created its first user and that user's roles.
	starting := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}
	if err := c.ping(ctx); err != nil {
		return nil, err
	}
	if err := c.logIn(ctx, password, starting...); err != nil {
		return nil, err
	}
	return c, c.retry(ctx, "setting Rancher's server-url", func(ctx context.Context) error {
		_, err := write[setting](ctx, c, http.MethodPut, serverURLPath, setting{Value: "https://" + running.Address})
		return err
	}, starting...)
}

// k3sConfig returns settings for the k3s in Rancher's image, whose arguments cannot be changed.
func (s Server) k3sConfig() string {
	// Rancher 2.15 has k3s 1.36, and each of its minor versions takes the next.
	const minorsAhead = 21
	version, _ := release.ParseBuild(s.Version) // the component has checked it
	return "kubelet-arg+:\n- " + strings.Join(engine.KubeletArguments(release.V(1, version.Minor+minorsAhead, 0)), "\n- ") + "\n"
}

// log returns what the server has written.
func (s Server) log(ctx context.Context) (string, error) {
	return s.engine.Ask(ctx, "logs", s.owner())
}

// Remove deletes the container. It needs only Cluster.
func (s Server) Remove(ctx context.Context) error {
	found, err := engine.Find(ctx)
	if err != nil {
		return err
	}
	return found.Remove(ctx, engine.LabelOf(s.owner()))
}
