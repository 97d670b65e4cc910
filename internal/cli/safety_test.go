package cli

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// planted starts every value that must be written nowhere.
const planted = "planted-"

func (w workplace) expectNoPlantedValue(run finished, values ...string) {
	written := testenv.ReadFiles(w.t, w.path("artifacts"))
	written["the output"] = run.Stdout + run.Stderr
	for name, content := range written {
		w.Expect(content).NotTo(Or(ContainSubstring(planted), ContainSubstring("client-key-data: LS0"), MatchRegexp(`PRIVATE KEY-----\s+M`)), name)
		for _, value := range values {
			w.Expect(content).NotTo(ContainSubstring(base64.StdEncoding.EncodeToString([]byte(planted+value))), name)
		}
	}
}

func TestNoValueOfASecretIsWritten(t *testing.T) {
	secret := func(name, fields string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, " + fields + "}\n"
	}
	w := newWorkplace(t, map[string]string{
		"web.yaml": compliant("web") + `          env: [{name: COPY, value: planted-plain}, {name: LINES, value: "planted-1\nplanted-2"}]` + "\n" +
			secret("s", `stringData: {a: planted-plain, l: "planted-1\nplanted-2"}, `+"data: {b: "+base64.StdEncoding.EncodeToString([]byte(planted+"encoded"))+"}"),
		"wrong.yaml": compliant("web") + secret("s", "stringData: {a: [planted-malformed]}"),
		// The server quotes a name that it refuses, and the whole of a patch.
		"quoted.yaml": compliant("web") + "          env: [{name: planted-quoted=, value: x}]\n" + secret("s", "stringData: {a: planted-quoted=}"),
		"s.yaml": "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ncluster: {kubernetes: 1.30}\ncases:\n" +
			"  - {name: wrong, deploy: [{manifest: wrong.yaml, namespace: a}], expect: {state: admitted}}\n" +
			"  - {name: quoted, deploy: [{manifest: quoted.yaml, namespace: b}], expect: {state: admitted}}\n" +
			"  - {name: patched, deploy: [{manifest: web.yaml, namespace: c}], expect: {state: admitted}, steps: [{patch: {object: c/Secret/s, with: {stringData: {c: planted-patch}, typo: 1}}}]}\n" +
			"  - {name: probed, deploy: [{manifest: web.yaml, namespace: d}], steps: [{probe: {object: d/Secret/s, field: '{.data}', equals: other, timeout: 1s}}]}\n",
		"chart/Chart.yaml":            "{apiVersion: v2, name: web, version: 1.0.0}",
		"chart/templates/web.yaml":    deployment("web", ""),
		"chart/templates/secret.yaml": secret("s", "stringData: {url: 'db://user:{{ .Values.password }}@host', made: 'planted-{{ randAlpha 9 }}'}"),
	})
	run := w.run("run", "s.yaml")
	w.Expect(run).To(And(ends(1, "0 passed, 4 failed"), ends(1, "REDACTED")))
	w.Expect(w.run("report", "artifacts", "--artifacts", "artifacts/page")).To(HaveField("Status", 1))
	w.expectNoPlantedValue(run, "plain", "encoded", "patch")

	run = w.run("check", "chart", "--kubernetes", "1.30", "--set", "other=1,password=planted-set", "--annotations")
	w.Expect(run).To(ends(1, "--set=other=1,password=REDACTED"))
	w.expectNoPlantedValue(run)
}

func TestASettingThatOneChartKeepsSecretIsHiddenForAll(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: '{{ .Values.password }}'}}"
	for _, template := range []string{secret, secret + "{{ required `a host` .Values.host }}"} {
		w := newWorkplace(t, map[string]string{
			"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/templates/secret.yaml": template,
			"charts/web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "charts/web/templates/web.yaml": deployment("web", ""),
		})
		run := w.run("check", "charts", "--kubernetes", "1.30", "--set", "other=1,password=planted-set")
		w.Expect(run).To(ends(1, "--set=other=1,password=REDACTED"))
		w.expectNoPlantedValue(run)
	}
}

// listeners returns the TCP addresses on which the workplace's processes listen, as the kernel writes them.
func (w workplace) listeners() (addresses []string) {
	sockets := map[string]bool{}
	for _, process := range testenv.ProcessesIn(w.dir) {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", process.ID))
		for _, file := range files {
			target, _ := os.Readlink(file)
			sockets[target] = true
		}
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); fields[3] == "0A" && sockets["socket:["+fields[9]+"]"] {
				addresses = append(addresses, fields[1])
			}
		}
	}
	return addresses
}

func TestAClusterListensOnLoopbackAndKeepsItsKeysToItself(t *testing.T) {
	stranger := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	// Old releases would open ports that need nothing, and OpenShift's admission is a third server.
	for flags, servers := range map[string]int{"--kubernetes=1.21 --profile=privileged": 2, "--kubernetes=1.30 --profile=openshift-4": 3} {
		w := newWorkplace(t, nil)
		record, _ := w.keep(t, append([]string{"up"}, strings.Fields(flags)...)...)
		w.Expect(w.listeners()).To(And(HaveLen(servers), HaveEach(HavePrefix("0100007F:"))))
		for _, address := range w.listeners() {
			port, _ := strconv.ParseUint(address[len(address)-4:], 16, 16)
			for _, url := range []string{"http://127.0.0.1:%d/version", "https://127.0.0.1:%d/version"} {
				if response, err := stranger.Get(fmt.Sprintf(url, port)); err == nil {
					w.Expect(response.StatusCode, response.Body.Close()).To(BeNumerically(">=", http.StatusBadRequest), url)
				}
			}
			for _, path := range []string{"mutate", "validate", "guess/mutate"} {
				if response, err := stranger.Post(fmt.Sprintf("https://127.0.0.1:%d/%s", port, path), "application/json", strings.NewReader("{}")); err == nil {
					w.Expect(response.StatusCode, response.Body.Close()).To(BeElementOf(http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound), path)
				}
			}
		}
		w.Expect(filepath.WalkDir(filepath.Dir(record.WorkDir), func(path string, entry fs.DirEntry, err error) error {
			if info, statErr := entry.Info(); statErr == nil {
				w.Expect(info.Mode().Perm()&0o077).To(BeZero(), path)
			}
			return err
		})).To(Succeed())
		w.expectNoPlantedValue(w.run("down"))
	}
}

func TestInputWritesNothingOutsideItsFolderAndRunsNothing(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer site.Close()
	const chart = "{apiVersion: v2, name: web, version: 1.0.0}"
	const uses = "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ncases: [{name: c, expect: {state: admitted}}]\ndeploy: "
	w := newWorkplace(t, map[string]string{
		"in/scenario.yaml":                        strings.Replace(twoClusters, "name: mine", "name: ../../escaped", 1),
		"in/case.yaml":                            strings.Replace(twoClusters, "name: first", "name: ../../../escaped", 1),
		"in/dots.yaml":                            strings.Replace(twoClusters, "name: first", "name: ..", 1),
		"in/matrix.yaml":                          "{apiVersion: gauntlet/v1, kind: Matrix, name: m, scenarios: [fleet-ready], components: {fleet: [1/../../../escaped]}}",
		"in/chart.tgz":                            testenv.Pack(t, map[string]string{"web/Chart.yaml": chart, "web/../../../escaped": "text"}),
		"in/plugin/kustomization.yaml":            "generators: [run.yaml]",
		"in/plugin/run.yaml":                      "{apiVersion: example.com/v1, kind: Run, metadata: {name: r, annotations: {config.kubernetes.io/function: 'exec: {path: ./run}'}}}",
		"in/plugin/run":                           "#!/bin/sh\n: >escaped\n",
		"in/helm/kustomization.yaml":              "helmCharts: [{name: web, repo: '" + site.URL + "'}]",
		"in/env/Chart.yaml":                       chart,
		"in/env/templates/a.yaml":                 `{{ env "HOME" }}`,
		"in/schema/Chart.yaml":                    chart,
		"in/schema/values.schema.json":            `{"anyOf": [{"\u0024ref": "` + site.URL + `/schema.json"}]}`,
		"in/schema/charts/sub/Chart.yaml":         "{apiVersion: v2, name: sub, version: 1.0.0}",
		"in/schema/charts/sub/values.schema.json": `{"$schema": "` + site.URL + `/draft.json"}`,
		"in/schema/templates/web.yaml":            deployment("web", ""),
		"in/schema.yaml":                          uses + "[{chart: schema}]",
	})
	w.Expect(os.Chmod(w.path("in", "plugin", "run"), 0o700)).To(Succeed())
	for arguments, refusal := range map[string]string{
		"run in/scenario.yaml":         "not a valid name",
		"run in/case.yaml":             "not a valid name",
		"run in/dots.yaml":             "not a valid name",
		"matrix in/matrix.yaml":        "is not a component at a version",
		"check in/chart.tgz":           "illegally references parent directory",
		"check in/plugin":              "plugin",
		"check in/helm":                "--enable-helm",
		"check in/env":                 `function "env" not defined`,
		"repro in/env --name ../there": "not a valid name",
	} {
		w.Expect(w.run(strings.Fields(arguments)...)).To(ends(2, refusal), arguments)
	}
	w.Expect(w.run("lint", "in/schema.yaml")).To(HaveField("Status", 0))
	w.Expect(testenv.ReadFiles(t, filepath.Dir(w.dir))).NotTo(HaveKey(ContainSubstring("escaped")))
}
