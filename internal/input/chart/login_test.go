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
)

func TestARepositoryWithItsOwnAuthorityGetsTheLoginThatHelmHasStored(t *testing.T) {
	g := NewWithT(t)
	files := http.FileServer(http.Dir(testenv.WriteFiles(t, map[string]string{
		"index.yaml": "{apiVersion: v1, entries: {app: [{name: app, version: 1.0.0, urls: [app.tgz]}]}}",
		"app.tgz":    testenv.Pack(t, map[string]string{"app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"}),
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
	read := func() error {
		_, _, err := Source{Chart: "app", Repository: server.URL}.Read(func(file asset.File) ([]byte, error) { return store.File(t.Context(), file) })
		return err
	}
	g.Expect(read()).To(MatchError(ContainSubstring("certificate")))
	store.Authority = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	g.Expect(read()).To(MatchError(ContainSubstring("401")))
	stored := testenv.WriteFiles(t, map[string]string{"stored": "repositories: [{name: own, url: '" + server.URL + "/', username: ann, password: p@ss/word}]"})
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(stored, "stored"))
	g.Expect(read()).To(Succeed())
}
