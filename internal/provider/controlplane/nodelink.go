package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"

	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
)

// The addresses of Services.
const (
	ServiceRange     = "10.96.0.0/16"
	APIServerService = "10.96.0.1"
)

// NodeLink connects a control plane to nodes whose network the host cannot see.
type NodeLink struct {
	// Address is where the nodes find the API server, at its own port. The caller gives Serve a listener there.
	Address string
	// Dial connects from within the nodes' network. The API server uses it to call kubelets, pods and webhooks.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Authority signs the certificates of nodes.
func (c *ControlPlane) Authority() pki.Authority {
	return c.authority
}

// Port is the API server's.
func (c *ControlPlane) Port() string {
	_, port, _ := net.SplitHostPort(c.address)
	return port
}

// Serve passes connections on to the API server, until the listener fails.
func (c *ControlPlane) Serve(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			if server, err := net.Dial("tcp", c.address); err == nil {
				relay(client, server)
			}
		}()
	}
}

// relay copies both ways until either end closes.
func relay(a, b net.Conn) {
	var copying sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{a: b, b: a} {
		copying.Go(func() {
			defer to.Close()
			_, _ = io.Copy(to, from)
		})
	}
	copying.Wait()
}

const (
	egressFile   = "egress.yaml"
	egressSocket = "egress.sock"
	// The API server treats a webhook with a URL as part of the control plane. That must reach no more than the nodes can.
	egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: &link {proxyProtocol: HTTPConnect, transport: {uds: {udsName: ` + egressSocket + `}}}
  - {name: controlplane, connection: *link}
`
)

// startEgress starts the proxy through which the API server reaches the nodes' network.
func (c *ControlPlane) startEgress(ctx context.Context) error {
	dir, err := os.Open(c.spec.WorkDir)
	if err != nil {
		return err
	}
	c.stops = append(c.stops, dir.Close)
	// A socket's path has a short limit, so name the work folder by its file descriptor.
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), egressSocket))
	if err != nil {
		return fmt.Errorf("listening for the API server's calls: %w", err)
	}
	server := &http.Server{Handler: http.HandlerFunc(c.tunnel)}
	c.stops = append(c.stops, server.Close)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			c.fail(err)
		}
	}()
	return os.WriteFile(c.path(egressFile), []byte(egressConfig), 0o600)
}

func (c *ControlPlane) tunnel(response http.ResponseWriter, request *http.Request) {
	dial := c.link.Dial
	if c.scc != nil && request.RequestURI == c.scc.Address {
		dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	target, err := dial(request.Context(), request.RequestURI)
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadGateway)
		return
	}
	defer target.Close()
	if caller, _, err := http.NewResponseController(response).Hijack(); err == nil {
		fmt.Fprint(caller, "HTTP/1.1 200 OK\r\n\r\n")
		relay(caller, target)
	}
}
