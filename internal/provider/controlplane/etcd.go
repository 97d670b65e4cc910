package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/gauntlet-e2e/gauntlet/internal/base/logfile"
)

func (c *ControlPlane) startEtcd(ctx context.Context) (err error) {
	// etcd panics if it cannot write its files, and only its log says why.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("starting etcd in %s: %s", c.spec.WorkDir, logfile.Tail(c.logPath("etcd")))
		}
	}()
	log, err := logfile.Open(c.logPath("etcd"))
	if err != nil {
		return err
	}
	c.stops = append(c.stops, log.Close)
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	etcd, err := embed.StartEtcd(c.etcdConfig(zap.New(zapcore.NewCore(encoder, zapcore.Lock(log), zap.InfoLevel))))
	if err != nil {
		return fmt.Errorf("starting etcd: %w", err)
	}
	c.stops = append(c.stops, func() error {
		etcd.Close()
		return nil
	})
	go func() {
		<-etcd.Server.StopNotify()
		c.fail(errors.New("etcd stopped"))
	}()
	c.etcd = etcd.Server
	c.etcdURL = "https://" + etcd.Clients[0].Addr().String()
	select {
	case <-etcd.Server.ReadyNotify():
		return nil
	case err := <-c.failure:
		return err
	case <-ctx.Done():
		return fmt.Errorf("%w; etcd was not ready", context.Cause(ctx))
	}
}

func (c *ControlPlane) etcdConfig(logger *zap.Logger) *embed.Config {
	config := embed.NewConfig()
	config.Dir = c.path("etcd")
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(logger)

	anyPort := []url.URL{{Scheme: "https", Host: "127.0.0.1:0"}}
	config.ListenClientUrls = anyPort
	config.AdvertiseClientUrls = anyPort
	config.ClientTLSInfo = transport.TLSInfo{
		CertFile: c.path(etcdFile), KeyFile: c.path(etcdFile), TrustedCAFile: c.path(etcdCAFile), ClientCertAuth: true,
	}
	// A single member has no peers, and only gRPC is spoken to it.
	config.ListenPeerUrls = nil
	config.EnableGRPCGateway = false

	// The data is thrown away, and the member need not wait long before it elects itself.
	config.UnsafeNoFsync = true
	config.TickMs = 5
	config.ElectionMs = 25
	return config
}
