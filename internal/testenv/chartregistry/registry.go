// Package chartregistry serves charts to tests. It stands apart from testenv, so that other tests need not link Helm.
package chartregistry

import (
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	helmregistry "helm.sh/helm/v4/pkg/registry"
)

// Serve starts a registry without TLS on loopback, with packed charts by "name:version". It returns the address that they are under.
func Serve(t testing.TB, charts map[string]string) string {
	t.Helper()
	// The user's own logins must play no part.
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	pusher, err := helmregistry.NewClient(helmregistry.ClientOptPlainHTTP())
	if err != nil {
		t.Fatal(err)
	}
	base := server.Listener.Addr().String() + "/charts"
	for reference, packed := range charts {
		if _, err := pusher.Push([]byte(packed), base+"/"+reference); err != nil {
			t.Fatal(err)
		}
	}
	return "oci://" + base
}
