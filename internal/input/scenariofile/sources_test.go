package scenariofile_test

import (
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv/chartregistry"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv/rancherdouble"
)

// chartFiles is a chart whose ConfigMap is named after its version, and has its values.
func chartFiles(version string) map[string]string {
	return map[string]string{
		"app/Chart.yaml":  "{apiVersion: v2, name: app, version: " + version + "}",
		"app/values.yaml": "{a: chart, b: chart, c: chart, gone: chart}",
		"app/templates/map.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-{{ .Chart.Version }}"},
  data: {values: {{ toJson .Values | quote }}, a: {{ required "a must be set" .Values.a }} }}`,
	}
}

// resolveFiles resolves a scenario with the given keys beside the files, with nothing but this machine to fetch from.
func resolveFiles(t *testing.T, files map[string]string, keys string) (scenario.Case, error) {
	all := map[string]string{"s.yaml": "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ncases: [{name: c, expect: {state: admitted}}]\n" + keys}
	maps.Copy(all, files)
	loaded, err := scenariofile.Load(filepath.Join(testenv.WriteFiles(t, all), "s.yaml"))
	if err != nil {
		return scenario.Case{}, err
	}
	store := asset.Store{Cache: t.TempDir(), Offline: true}
	cases, err := scenariofile.Resolve(loaded, scenariofile.Overrides{Fetch: func(file asset.File) ([]byte, error) { return store.File(t.Context(), file) }})
	if err != nil {
		return scenario.Case{}, err
	}
	return cases[0], nil
}

func deploys(ids ...string) OmegaMatcher {
	return WithTransform(func(c scenario.Case) (found []string) {
		for _, object := range c.Steps[0].Objects() {
			found = append(found, object.ID())
		}
		return found
	}, Equal(ids))
}

func serveCharts(t *testing.T) string {
	files := map[string]string{}
	index := "apiVersion: v1\nentries:\n  app:\n"
	for _, version := range []string{"1.0.0", "2.0.0-rc.1", "1.1.0", "0.9.0"} {
		name := "app-" + version + ".tgz"
		files[name] = testenv.Pack(t, chartFiles(version))
		index += fmt.Sprintf("    - {name: app, version: %s, urls: [%s], digest: '%x'}\n", version, name, sha256.Sum256([]byte(files[name])))
	}
	files["index.yaml"], files["app-0.9.0.tgz"] = index, files["app-1.0.0.tgz"]
	server := httptest.NewServer(http.FileServer(http.Dir(testenv.WriteFiles(t, files))))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAChartComesFromAnyOfItsPlaces(t *testing.T) {
	files := chartFiles("3.0.0")
	repository := serveCharts(t)
	oci := chartregistry.Serve(t, map[string]string{"app:1.0.0": testenv.Pack(t, chartFiles("1.0.0")), "app:1.1.0": testenv.Pack(t, chartFiles("1.1.0"))})
	files["app.tgz"] = testenv.Pack(t, chartFiles("4.0.0"))
	for entry, want := range map[string]string{
		"chart: app":                                             "app-3.0.0",
		"chart: app.tgz, name: mine":                             "mine-4.0.0",
		"chart: app, name: mine, release: other":                 "other-3.0.0",
		"chart: app, repo: '" + repository + "/'":                "app-1.1.0",
		"chart: app, version: 1.0.0, repo: '" + repository + "'": "app-1.0.0",
		"chart: '" + repository + "/app-2.0.0-rc.1.tgz'":         "app-2.0.0-rc.1",
		"chart: '" + oci + "/app'":                               "app-1.1.0",
		"chart: '" + oci + "/app:1.0.0'":                         "app-1.0.0",
		"chart: app, version: ~1.0, repo: '" + oci + "'":         "app-1.0.0",
	} {
		NewWithT(t).Expect(resolveFiles(t, files, "deploy: [{"+entry+"}]")).To(deploys("default/ConfigMap/"+want), entry)
	}
	for entry, want := range map[string]OmegaMatcher{
		"chart: app, version: 0.9.0, repo: '" + repository + "'": And(HaveField("Verdict", result.Error), HaveField("Reason", ContainSubstring("wrong checksum"))),
		"chart: app, repo: 'https://charts.invalid'":             HaveField("Verdict", result.Skip),
		"chart: 'oci://registry.invalid/app'":                    HaveField("Verdict", result.Skip),
		"component: fleet":                                       And(HaveField("Verdict", result.Skip), HaveField("Reason", ContainSubstring("--mirror"))),
	} {
		NewWithT(t).Expect(resolveFiles(t, files, "deploy: [{"+entry+"}]")).To(HaveField("Unrunnable", HaveValue(want)), entry)
	}
}

func TestNoErrorQuotesTheSecretInAnAddress(t *testing.T) {
	host := strings.TrimPrefix(serveCharts(t), "http://")
	for _, entry := range []string{
		"chart: app, repo: 'http://SECRET@HOST/absent'", "chart: app, repo: 'me:SECRET@HOST'", "chart: 'http://HOST/absent.tgz?token=SECRET'",
		"manifest: 'http://HOST/v3/import/SECRET_c-1.yaml'", "component: rancher-agent, values: {manifest: 'HOST/v3/import/SECRET_c-1.yaml'}",
	} {
		c, err := resolveFiles(t, nil, "deploy: [{"+strings.Replace(entry, "HOST", host, 1)+"}]")
		if err == nil {
			err = errors.New(c.Unrunnable.Reason)
		}
		NewWithT(t).Expect(err.Error()).NotTo(ContainSubstring("SECRET"))
	}
}

func TestValuesAreLaidOverEachOtherInOrder(t *testing.T) {
	files := chartFiles("1.0.0")
	files["one.yaml"] = "\ufeffb: one\r\nc: one\r\n"
	files["two.yaml"] = "{c: two, d: 1.10, e: '1.10', f: yes}"
	files["none.yaml"] = "# nothing\n"
	c, err := resolveFiles(t, files, "deploy: [{chart: app, valuesFiles: [one.yaml, none.yaml, two.yaml], values: {a: inline, gone: null}}]")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(c.Steps[0].Objects()[0].Text("data", "values")).To(MatchJSON(`{"a": "inline", "b": "one", "c": "two", "d": 1.1, "e": "1.10", "f": true}`))
}

const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}"

func TestEntriesKeepTheirOrderAroundAChart(t *testing.T) {
	files := chartFiles("1.0.0")
	files["base/m.yaml"] = "\ufeff" + configMap
	files["base/kustomization.yaml"] = "resources: [m.yaml]"
	files["overlay/kustomization.yaml"] = "resources: [../base]\r\nnamePrefix: my-\r\n"
	NewWithT(t).Expect(resolveFiles(t, files, "deploy: [{manifest: base/m.yaml}, {chart: app, namespace: b}, {kustomize: overlay, namespace: c}]")).To(
		deploys("default/ConfigMap/m", "b/ConfigMap/app-1.0.0", "c/ConfigMap/my-m"))
}

func TestAnImportManifestComesFromAFileOrAnAddress(t *testing.T) {
	const token = "abcdefghij0123456789"
	g := NewWithT(t)
	text := rancherdouble.Manifest("https://rancher.invalid", token)
	server := httptest.NewTLSServer(http.FileServerFS(fstest.MapFS{"v3/import/" + token + "_c-1.yaml": {Data: []byte(text)}}))
	t.Cleanup(server.Close)
	files := map[string]string{"import.yaml": text, "ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
	resolve := func(values string) (scenario.Case, error) {
		return resolveFiles(t, files, "deploy: [{component: rancher-agent, values: {"+values+"}}]")
	}
	address := "manifest: '" + server.URL + "/v3/import/" + token
	for _, values := range []string{"manifest: import.yaml", address + "_c-1.yaml', ca: ca.pem"} {
		g.Expect(resolve(values)).To(deploys("Namespace/cattle-system", "cattle-system/Secret/cattle-credentials-1a2b3c4", "cattle-system/Deployment/cattle-cluster-agent"))
	}
	for _, values := range []string{address + "_c-1.yaml'", address + "_c-2.yaml', ca: ca.pem"} {
		g.Expect(resolve(values)).To(HaveField("Unrunnable", HaveValue(And(HaveField("Verdict", result.Error), HaveField("Reason", Not(ContainSubstring(token)))))))
	}
}

func TestRKE2sConfigurationIsAProfile(t *testing.T) {
	g := NewWithT(t)
	admission, err := os.ReadFile(testenv.Root("scenarios", "fleet-agent-seccomp", "rke2-pss-custom.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	files := map[string]string{
		"m.yaml": configMap, "rke2/config.yaml": "profile: cis\nkube-apiserver-arg: enable-admission-plugins=AlwaysPullImages\ncni: cilium\n",
		"rke2/config.yaml.d/pss.yaml": "pod-security-admission-config-file: /etc/rancher/rke2/mine.yaml", "rke2/mine.yaml": string(admission),
	}
	c, err := resolveFiles(t, files, "deploy: [{manifest: m.yaml}]\ncluster: {rke2: {config: rke2/config.yaml}}")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Profile.Labels()).To(Equal([]string{"rke2-cis"}))
	g.Expect(c.Profile.PodSecurity.ExemptNamespaces).To(ContainElement("cattle-system"))
	g.Expect(c.Profile.APIServerFlags(c.Kubernetes)).To(HaveKeyWithValue("enable-admission-plugins", "AlwaysPullImages"))
	g.Expect(c.Profile.RKE2.Unapplied(false)).To(Equal([]string{"cni"}))
	g.Expect(resolveFiles(t, files, "deploy: [{manifest: m.yaml}]\ncluster: {rke2: {config: {cni: cilium}}}")).To(HaveField("Profile.Labels()", []string{"privileged"}))
}

func TestAWrongSourceIsRefusedAtItsLine(t *testing.T) {
	files := chartFiles("1.0.0")
	repository := serveCharts(t)
	maps.Copy(files, map[string]string{
		"m.yaml": configMap, "list.yaml": "- a\n", "needy/Chart.yaml": "{apiVersion: v2, name: needy, version: 1.0.0, dependencies: [{name: db, version: 1.0.0}]}",
		"git/kustomization.yaml": "resources:\n  - example.invalid/team/repo//base?ref=v1\n", "web/kustomization.yaml": "patches:\n  - path: https://example.invalid/p.yaml\n",
	})
	for keys, want := range map[string]string{
		"deploy: [{chart: ap}]":                                                          "s.yaml:5: there is no chart",
		"deploy: [{chart: ap, repo: '" + repository + "'}]":                              `did you mean "app"`,
		"deploy: [{chart: app, version: 9, repo: '" + repository + "'}]":                 `has no version "9" of app`,
		"deploy: [{chart: app, version: 1.0.0}]":                                         "s.yaml:5: only a chart in a repository",
		"deploy: [{chart: app, values: {a: null}}]":                                      "a must be set",
		"deploy: [{chart: app, valuesFiles: list.yaml}]":                                 "list.yaml:1: values must be a mapping",
		"deploy: [{chart: app, name: Not_A_Name}]":                                       "s.yaml:5 (the chart app): release name \"Not_A_Name\": invalid",
		"deploy: [{chart: app}, {chart: app, namespace: b}]":                             `is also named "app"`,
		"deploy: [{chart: app, patches: [{object: Job/j, with: {a: b}}]}]":               "s.yaml:5: this entry has no object named Job/j",
		"deploy: [{chart: needy}]":                                                       "helm dependency build",
		"deploy: [{manifest: m.yaml, valuesFiles: list.yaml}]":                           "only a chart has",
		"deploy: [{kustomize: git}]":                                                     "kustomization.yaml:2: example.invalid/team/repo//base?ref=v1 is not on this machine",
		"deploy: [{kustomize: web}]":                                                     "kustomization.yaml:2: https://example.invalid/p.yaml is not on this machine",
		"deploy: [{component: rancher-agent, values: {manifest: m.yaml}}]":               "has no Deployment cattle-cluster-agent",
		"cluster: {rke2: {config: {profil: cis}}}":                                       `s.yaml:5: RKE2 would skip the key "profil"; rename it to profile`,
		"cluster: {rke2: {config: {" + rke2config.AdmissionKey + ": /etc/absent.yaml}}}": "s.yaml:5: there is no file /etc/absent.yaml",
		"cluster: {profile: rke2-cis, rke2: {config: {debug: true}}}":                    "does not turn CIS mode on",
		"cluster: {nodes: [etcd, worker]}":                                               "s.yaml:5: a cluster needs a server",
	} {
		NewWithT(t).Expect(resolveFiles(t, files, keys)).Error().To(MatchError(ContainSubstring(want)), keys)
	}
}
