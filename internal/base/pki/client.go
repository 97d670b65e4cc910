package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
)

// Client returns an HTTP client that trusts the authorities in the PEM text or, if it is empty, the system's.
func Client(authorities []byte) (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}
	if len(authorities) > 0 {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("the authority's file holds no certificate in PEM")
		}
	}
	return &http.Client{Transport: transport}, nil
}
