package controlplane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"strings"
	"time"

	"k8s.io/client-go/discovery"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

const (
	admissionFile = "admission.yaml"
	// portAttempts allows for another program taking the port between our choosing it and the server binding it.
	portAttempts = 3
)

func (c *ControlPlane) startAPIServer(ctx context.Context) (err error) {
	for range portAttempts {
		if err = c.tryAPIServer(ctx); err == nil || !strings.Contains(err.Error(), "address already in use") {
			break
		}
	}
	return err
}

func (c *ControlPlane) tryAPIServer(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("choosing a port: %w", err)
	}
	c.address = listener.Addr().String()
	if err := listener.Close(); err != nil {
		return fmt.Errorf("choosing a port: %w", err)
	}
	return c.runAPIServer(ctx, c.failure)
}

// Reconfigure restarts the API server with a new profile. It restarts the other components too, because they would
// otherwise back off from the lost server for longer.
func (c *ControlPlane) Reconfigure(ctx context.Context, hardening profile.Profile) error {
	if err := errors.Join(c.stopScheduler(), c.stopControllerManager(), c.stopAPIServer()); err != nil {
		return err
	}
	c.spec.Profile = hardening
	if c.scc != nil && hardening.OpenShift != nil {
		c.scc.Configure(*hardening.OpenShift)
	}
	// Do not read the failure channel here. The caller does, and ends the context.
	if err := c.runAPIServer(ctx, nil); err != nil {
		return err
	}
	if err := c.startControllerManager(ctx); err != nil || c.link == nil {
		return err
	}
	return c.startScheduler(ctx)
}

func (c *ControlPlane) runAPIServer(ctx context.Context, failure <-chan error) (err error) {
	if err := os.WriteFile(c.path(admissionFile), []byte(c.spec.Profile.AdmissionConfig), 0o600); err != nil {
		return err
	}
	if c.stopAPIServer, err = c.run(apiServer, c.apiServerFlags()); err != nil {
		return err
	}
	return c.awaitAPIServer(ctx, failure)
}

func (c *ControlPlane) apiServerFlags() profile.Flags {
	flags := profile.Flags{
		"bind-address": "127.0.0.1", "secure-port": c.Port(),
		"tls-cert-file": servingFile, "tls-private-key-file": servingFile, "cert-dir": ".",
		"client-ca-file": caFile, "anonymous-auth": "false", "authorization-mode": "Node,RBAC", "profiling": "false",
		"etcd-servers": c.etcdURL, "etcd-cafile": etcdCAFile, "etcd-certfile": etcdFile, "etcd-keyfile": etcdFile,
		"service-account-issuer":   "https://kubernetes.default.svc",
		"service-account-key-file": serviceAccountKeyFile, "service-account-signing-key-file": serviceAccountKeyFile,
		"service-cluster-ip-range": ServiceRange,
		// A loopback address cannot be an endpoint of the kubernetes Service.
		"advertise-address": "127.0.0.1", "endpoint-reconciler-type": "none",
		// Otherwise validation refuses a privileged pod before admission sees it.
		"allow-privileged": "true",
		// etcd's file is mapped into this process, and is mostly old revisions.
		"etcd-compaction-interval": "15s",
	}
	if !c.spec.Kubernetes.AtLeast(1, 24, 0) {
		flags["insecure-port"] = "0"
	}
	if c.spec.Profile.AdmissionConfig != "" {
		flags["admission-control-config-file"] = admissionFile
	}
	maps.Copy(flags, c.spec.Profile.APIServerFlags(c.spec.Kubernetes))
	if c.link != nil {
		maps.Copy(flags, c.components().APIServer)
	}
	return flags
}

func (c *ControlPlane) awaitAPIServer(ctx context.Context, failure <-chan error) error {
	config := c.RESTConfig()
	config.QPS = -1
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	return timeout.Poll(ctx, func(ctx context.Context) error {
		answered := make(chan error, 1)
		go func() { answered <- client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() }()
		// If another program has the port, it may never answer.
		select {
		case err := <-failure:
			return timeout.Final(err)
		case err := <-answered:
			return err
		}
	})
}

const askInterval = time.Second

// watchForHang fails the cluster if its API server stops answering. Otherwise a case's request would wait for minutes.
func (c *ControlPlane) watchForHang(ctx context.Context) error {
	config := c.RESTConfig()
	config.Timeout = askInterval
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.stops = append(c.stops, func() error {
		stop()
		return nil
	})
	go func() {
		// Count only requests that time out in a row, so that neither a restart nor a suspended machine looks like a hang.
		for unanswered := time.Duration(0); unanswered < timeout.Silence; unanswered += askInterval {
			next := time.After(askInterval)
			if err := client.RESTClient().Get().AbsPath("/livez", "ping").MaxRetries(0).Do(ctx).Error(); !os.IsTimeout(err) && !errors.Is(err, context.DeadlineExceeded) {
				unanswered = -askInterval
			}
			select {
			case <-next:
			case <-ctx.Done():
				return
			}
		}
		c.fail(fmt.Errorf("%s has not answered for %s", apiServer, timeout.Silence))
	}()
	return nil
}
