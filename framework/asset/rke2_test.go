package asset_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const rke2Tag = "v1.30.3+rke2r1"

func getRKE2(t *testing.T, store asset.Store) (asset.RKE2Files, error) {
	return store.RKE2(t.Context(), release.RKE2{Kubernetes: release.V(1, 30, 3), Revision: 1}, nil)
}

func serveRKE2(t *testing.T, files map[string]string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, isRelease := strings.CutPrefix(r.RequestURI, "/"+url.QueryEscape(rke2Tag)+"/")
		if !isRelease || files[name] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, files[name])
	}))
	t.Cleanup(server.Close)
	return server
}

func TestRKE2IsDownloadedCheckedAndThenServedOffline(t *testing.T) {
	g := NewWithT(t)
	upstream := serveRKE2(t, testenv.RKE2Release(t, rke2Tag))
	store := asset.Store{Cache: t.TempDir(), RKE2Upstream: upstream.URL, Offline: true}
	g.Expect(getRKE2(t, store)).Error().To(MatchError(asset.ErrUnavailable))
	store.Offline = false
	files, err := getRKE2(t, store)
	g.Expect(files, err).To(And(HaveField("Programs", BeARegularFile()), HaveField("Images", HaveExactElements(BeARegularFile()))))
	upstream.Close()
	store.Offline = true
	g.Expect(getRKE2(t, store)).To(Equal(files))
}

func TestAChangedFileOfRKE2IsAnErrorWhereverItIs(t *testing.T) {
	g := NewWithT(t)
	files := testenv.RKE2Release(t, rke2Tag)
	files["rke2-images.linux-"+runtime.GOARCH+".tar.gz"] += "x"
	for _, store := range []asset.Store{{RKE2Upstream: serveRKE2(t, files).URL}, {RKE2Folder: testenv.WriteFiles(t, files), Offline: true}} {
		store.Cache = t.TempDir()
		g.Expect(getRKE2(t, store)).Error().To(And(MatchError(ContainSubstring("wrong checksum")), Not(MatchError(asset.ErrUnavailable))))
	}
}

func TestAFolderOfAnotherReleaseIsNotUsed(t *testing.T) {
	store := asset.Store{Cache: t.TempDir(), Offline: true, RKE2Folder: testenv.WriteFiles(t, testenv.RKE2Release(t, "v1.30.4+rke2r1"))}
	NewWithT(t).Expect(getRKE2(t, store)).Error().To(MatchError(asset.ErrUnavailable))
}
