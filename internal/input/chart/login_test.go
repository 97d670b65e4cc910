package chart

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv/chartregistry"
)

func packedApp(t *testing.T) string {
	return testenv.Pack(t, map[string]string{"app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"})
}

func authorityOf(server *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func readFrom(t *testing.T, store asset.Store, source Source) error {
	_, _, err := source.Read(func(file asset.File) ([]byte, error) { return store.File(t.Context(), file) })
	return err
}

func TestARepositoryWithItsOwnAuthorityGetsTheLoginThatHelmHasStored(t *testing.T) {
	g := NewWithT(t)
	files := http.FileServer(http.Dir(testenv.WriteFiles(t, map[string]string{
		"index.yaml": "{apiVersion: v1, entries: {app: [{name: app, version: 1.0.0, urls: [app.tgz]}]}}",
		"app.tgz":    packedApp(t),
	})))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ann" || password != "p@ss/word" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	store := asset.Store{Cache: t.TempDir(), Offline: true}
	read := func() error { return readFrom(t, store, Source{Chart: "app", Repository: server.URL}) }
	g.Expect(read()).To(MatchError(ContainSubstring("certificate")))
	store.Authority = authorityOf(server)
	g.Expect(read()).To(MatchError(ContainSubstring("401")))
	stored := testenv.WriteFiles(t, map[string]string{"stored": "repositories: [{name: own, url: '" + server.URL + "/', username: ann, password: p@ss/word}]"})
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(stored, "stored"))
	g.Expect(read()).To(Succeed())
}

// A registry on loopback is taken to have no TLS, unless an authority is named.
func TestARegistryWithoutTLSIsReadOnlyIfThatIsAllowed(t *testing.T) {
	g := NewWithT(t)
	source := Source{Chart: chartregistry.Serve(t, map[string]string{"app:1.0.0": packedApp(t)}) + "/app:1.0.0"}
	other := httptest.NewTLSServer(nil)
	defer other.Close()
	store := asset.Store{Cache: t.TempDir(), Offline: true, Authority: authorityOf(other)}
	g.Expect(readFrom(t, store, source)).To(MatchError(ContainSubstring("HTTP response to HTTPS client")))
	store.PlainHTTP = true
	g.Expect(readFrom(t, store, source)).To(Succeed())
}
