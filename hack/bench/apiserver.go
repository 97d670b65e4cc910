package main

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// bareAPIServer times kube-apiserver from its start to /readyz, with RBAC and no other flag than it must have. Its etcd is not timed.
func (b *bench) bareAPIServer(ctx context.Context) (cost, error) {
	dir, err := os.MkdirTemp(b.dir, "bare")
	if err != nil {
		return cost{}, err
	}
	defer os.RemoveAll(dir)
	etcd, err := startEtcd(dir)
	if err != nil {
		return cost{}, err
	}
	defer etcd.Close()
	token, port, err := prepareServer(ctx, dir)
	if err != nil {
		return cost{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	command := exec.CommandContext(ctx, b.apiServer,
		"--etcd-servers=http://"+etcd.Clients[0].Addr().String(), "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--cert-dir=.", "--token-auth-file=tokens", "--authorization-mode=RBAC", "--service-account-issuer=https://bench.invalid",
		"--service-account-key-file=key", "--service-account-signing-key-file=key")
	command.Dir = dir
	began := time.Now()
	if err = command.Start(); err == nil {
		err = timeout.Poll(ctx, func(ctx context.Context) error { return askReady(ctx, dir, port, token) })
	}
	elapsed := time.Since(began)
	cancel()
	_ = command.Wait() // it has been killed
	return cost{time: elapsed}, err
}

func startEtcd(dir string) (*embed.Etcd, error) {
	config := embed.NewConfig()
	anyPort := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.Dir = filepath.Join(dir, "etcd")
	config.LogLevel = "fatal"
	config.UnsafeNoFsync = true
	config.EnableGRPCGateway = false
	config.ListenClientUrls = anyPort
	config.AdvertiseClientUrls = anyPort
	config.ListenPeerUrls = nil
	etcd, err := embed.StartEtcd(config)
	if err == nil {
		<-etcd.Server.ReadyNotify()
	}
	return etcd, err
}

func prepareServer(ctx context.Context, dir string) (token, port string, _ error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", "", err
	}
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	token = rand.Text()
	port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	return token, port, errors.Join(err, listener.Close(),
		os.WriteFile(filepath.Join(dir, "key"), key, 0o600), os.WriteFile(filepath.Join(dir, "tokens"), []byte(token+",bench,1,system:masters\n"), 0o600))
}

func askReady(ctx context.Context, dir, port, token string) error {
	client, err := discovery.NewDiscoveryClientForConfig(&rest.Config{
		Host: "https://127.0.0.1:" + port, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(dir, "apiserver.crt")},
	})
	if err != nil {
		return err
	}
	return client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}
