package pki

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
)

// Client returns an HTTP client that trusts the authorities in the PEM text or, if it is empty, the system's.
func Client(authorities []byte) (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}
	if len(authorities) > 0 {
		system, _ := x509.SystemCertPool() // a machine may have none
		transport.TLSClientConfig.RootCAs = cmp.Or(system, x509.NewCertPool())
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("the authority's file holds no certificate in PEM")
		}
	}
	return &http.Client{Transport: transport}, nil
}
