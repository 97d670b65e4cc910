package pki

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
)

// Served is an HTTPS server on loopback.
type Served struct {
	*http.Server
	Address string
	// Authority has signed its certificate, and is in PEM.
	Authority []byte
}

// ServeOnLoopback serves a handler on a free port, with a certificate from a new authority, until the server is closed.
func ServeOnLoopback(ctx context.Context, name string, handler http.Handler) (Served, error) {
	authority, err := NewAuthority("gauntlet-" + name)
	if err != nil {
		return Served{}, err
	}
	pair, err := authority.IssueServer(name)
	if err != nil {
		return Served{}, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return Served{}, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return Served{}, fmt.Errorf("listening for %s: %w", name, err)
	}
	server := &http.Server{Handler: handler, TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}, ErrorLog: log.New(io.Discard, "", 0)}
	// If this ends early, the clients' errors say why.
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return Served{Server: server, Address: listener.Addr().String(), Authority: authority.PEM()}, nil
}
