package chart_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	repo "helm.sh/helm/v4/pkg/repo/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func chartFile(name, version, rest string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n" + rest
}

const namedByVersion = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Chart.Name }}-{{ .Chart.Version }}"}}`

// repository serves two versions of the chart db on loopback, to the requests that it allows.
func repository(t *testing.T, allows func(http.ResponseWriter, *http.Request) bool) string {
	dir := t.TempDir()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if allows != nil && !allows(w, r) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	g := NewWithT(t)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		loaded, err := loader.Load(testenv.WriteFiles(t, map[string]string{"Chart.yaml": chartFile("db", version, ""), "templates/a.yaml": namedByVersion}))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(chartutil.Save(loaded, dir)).Error().NotTo(HaveOccurred())
	}
	index, err := repo.IndexDirectory(dir, server.URL)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(index.WriteFile(filepath.Join(dir, "index.yaml"), 0o644)).To(Succeed())
	return server.URL
}

func readRemote(t *testing.T, source chart.Source) (string, error) {
	store := asset.Store{Cache: t.TempDir(), Offline: true}
	name, _, err := source.Read(func(file asset.File) ([]byte, error) { return store.File(t.Context(), file) })
	return name, err
}

func TestRepositoriesThatHelmReadsAreRead(t *testing.T) {
	needsLogin := func(_ http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		return password == "planted"
	}
	labelsArchives := func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		return true
	}
	needsQuery := func(_ http.ResponseWriter, r *http.Request) bool {
		return r.URL.Path != "/index.yaml" || r.URL.RawQuery == "key=a/b"
	}
	for _, address := range []string{
		strings.Replace(repository(t, needsLogin), "://", "://me:planted@", 1), repository(t, labelsArchives), repository(t, needsQuery) + "?key=a/b",
	} {
		NewWithT(t).Expect(readRemote(t, chart.Source{Chart: "db", Repository: address})).To(Equal("db"), address)
	}
}

func TestARepositorysLoginGoesToNoOtherHost(t *testing.T) {
	elsewhere := repository(t, func(_ http.ResponseWriter, r *http.Request) bool { return r.Header.Get("Authorization") == "" })
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "{apiVersion: v1, entries: {db: [{name: db, version: 1.0.0, urls: ['%s/db-1.0.0.tgz']}]}}", elsewhere)
	}))
	defer index.Close()
	NewWithT(t).Expect(readRemote(t, chart.Source{Chart: "db", Repository: strings.Replace(index.URL, "://", "://me:planted@", 1)})).To(Equal("db"))
}

func TestARegistryGetsTheLoginThatHelmIsPointedAt(t *testing.T) {
	var isLoggedIn atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "planted" {
			isLoggedIn.Store(true)
			http.NotFound(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	logins := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:planted")))
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(testenv.WriteFiles(t, map[string]string{"logins.json": logins}), "logins.json"))
	g := NewWithT(t)
	g.Expect(readRemote(t, chart.Source{Chart: "oci://" + host + "/db", Version: "1.0.0"})).Error().To(MatchError(ContainSubstring("not found")))
	g.Expect(isLoggedIn.Load()).To(BeTrue())
}

func TestMissingDependenciesAreBuiltOutsideTheChart(t *testing.T) {
	address := repository(t, nil)
	t.Setenv("HELM_CONFIG_HOME", testenv.WriteFiles(t, map[string]string{"repositories.yaml": "repositories: [{name: known, url: " + address + "}]"}))
	needs := func(repository string) string {
		return chartFile("app", "1.0.0", "dependencies: [{name: db, version: ^1.0.0, repository: '"+repository+"'}]")
	}
	lock := func(version string) string {
		return "dependencies: [{name: db, version: " + version + ", repository: x}]"
	}

	for name, test := range map[string]struct {
		files          map[string]string
		renders, fault string
	}{
		"the newest in range": {files: map[string]string{"app/Chart.yaml": needs(address)}, renders: "db-1.1.0"},
		"the locked one":      {files: map[string]string{"app/Chart.yaml": needs(address), "app/Chart.lock": lock("1.0.0")}, renders: "db-1.0.0"},
		"by helm's name":      {files: map[string]string{"app/Chart.yaml": needs("@known")}, renders: "db-1.1.0"},
		"from a folder": {
			files:   map[string]string{"app/Chart.yaml": needs("file://../db"), "db/Chart.yaml": chartFile("db", "1.5.0", ""), "db/templates/a.yaml": namedByVersion},
			renders: "db-1.5.0",
		},
		"a stale lock":       {files: map[string]string{"app/Chart.yaml": needs(address), "app/Chart.lock": lock("0.1.0")}, fault: "run `helm dependency update`"},
		"an unknown name":    {files: map[string]string{"app/Chart.yaml": needs("@other")}, fault: `helm knows no repository "other"`},
		"a folder too old":   {files: map[string]string{"app/Chart.yaml": needs("file://../db"), "db/Chart.yaml": chartFile("db", "0.1.0", "")}, fault: "it is at 0.1.0"},
		"itself":             {files: map[string]string{"app/Chart.yaml": needs("file://.")}, fault: "it depends on itself"},
		"with no repository": {files: map[string]string{"app/Chart.yaml": needs("")}, fault: "missing in charts/"},
	} {
		g := NewWithT(t)
		dir := testenv.WriteFiles(t, test.files)
		store := asset.Store{Cache: t.TempDir(), Offline: true}
		_, files, err := chart.Source{Chart: filepath.Join(dir, "app")}.Read(func(file asset.File) ([]byte, error) { return store.File(t.Context(), file) })
		g.Expect(testenv.ReadFiles(t, dir)).To(Equal(test.files), name)
		if test.fault != "" {
			g.Expect(err).To(MatchError(ContainSubstring(test.fault)), name)
			continue
		}
		g.Expect(err).NotTo(HaveOccurred(), name)
		g.Expect(chart.Release{Name: "r", Files: files}.Preview(release.V(1, 34, 3), nil)).To(ConsistOf(HaveField("ID()", "ConfigMap/"+test.renders)), name)
	}
}

func TestEachFlagGivesItsValuesAsHelmDoes(t *testing.T) {
	g := NewWithT(t)
	file := filepath.Join(testenv.WriteFiles(t, map[string]string{"text": "a,b=c\n"}), "text")
	var given chart.Release
	for flag, texts := range map[chart.SettingFlag][]string{
		chart.Set: {"number=7"}, chart.SetString: {"text=7"}, chart.SetJSON: {`list=[{"a":1}]`, `{"whole":{"b":true}}`}, chart.SetFile: {"file=" + file},
	} {
		settings, err := chart.ReadSettings(flag, texts)
		g.Expect(err).NotTo(HaveOccurred())
		given.Settings = append(given.Settings, settings...)
	}
	g.Expect(os.Remove(file)).To(Succeed())
	merged, err := given.MergedValues()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Marshal(merged)).To(MatchJSON(`{"number": 7, "text": "7", "list": [{"a": 1}], "whole": {"b": true}, "file": "a,b=c\n"}`))

	g.Expect(chart.ReadSettings(chart.SetFile, []string{"file=" + file})).Error().To(MatchError(os.ErrNotExist))
	g.Expect(chart.ReadSettings(chart.SetJSON, []string{"a={planted"})).Error().To(MatchError(Not(ContainSubstring("planted"))))
}
