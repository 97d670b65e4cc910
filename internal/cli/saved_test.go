package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// Each form has every kind of file that a scenario can name, and its case passes only if all were read as the clean ones are.
func TestEveryKindOfFileIsReadAsPeopleSaveIt(t *testing.T) {
	g := NewWithT(t)
	const hostPID = "{source: psa, rule: hostNamespaces, workload: NAME/Deployment/"
	clean := map[string]string{
		"my scénario.yaml": "apiVersion: gauntlet/v1\nkind: Scenario\nname: NAME\ncluster: {kubernetes: '1.30', profile: baseline, admissionConfig: pod security.yaml}\n" +
			"deploy:\n  - {manifest: café web.yaml, namespace: NAME}\n  - {kustomize: my base, namespace: NAME}\n  - {chart: my chart, name: web, namespace: NAME, valuesFiles: [my values.yaml]}\n" +
			"cases: [{name: c, expect: {violations: [" + hostPID + "plain}, " + hostPID + "built}, " + hostPID + "from-values}]}}]\n",
		"pod security.yaml": "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\nplugins:\n- name: PodSecurity\n  configuration:\n" +
			"    {apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration, defaults: {enforce: baseline, warn: baseline}, exemptions: {namespaces: [kube-system]}}\n",
		"café web.yaml":              deployment("plain", "hostPID: true"),
		"my base/kustomization.yaml": "resources:\n  - web.yaml\n",
		"my base/web.yaml":           deployment("built", "hostPID: true"),
		"my values.yaml":             "name: from-values\n",
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	forms := map[string]func(string) (string, error){
		"unquoted": func(text string) (string, error) { return strings.Replace(text, "'1.30'", "1.30", 1), nil },
		"bom-crlf": func(text string) (string, error) { return "\uFEFF" + crlf(text), nil },
		"powershell": func(text string) (string, error) {
			return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text))
		},
		"empty-documents": func(text string) (string, error) { return "---\n# nothing\n---\n" + text + "---\n", nil },
		"json": func(text string) (string, error) {
			converted, err := yaml.YAMLToJSON([]byte(text))
			return string(converted), err
		},
	}
	files := map[string]string{}
	for form, save := range forms {
		dir := "dossier é/" + form + "/"
		files[dir+"my chart/Chart.yaml"] = "\uFEFF" + crlf("apiVersion: v2\nname: web\nversion: 1.0.0\n")
		files[dir+"my chart/templates/web.yaml"] = "\uFEFF" + crlf(deployment(`"{{ .Values.name }}"`, "hostPID: true"))
		for name, text := range clean {
			var err error
			files[dir+name], err = save(strings.ReplaceAll(text, "NAME", form))
			g.Expect(err).NotTo(HaveOccurred())
		}
	}
	w := newWorkplace(t, files)
	w.Expect(w.run("run", "dossier é")).To(ends(0, "5 passed"))
	w.Expect(w.results()).To(HaveEach(And(HaveField("Verdict", result.Pass), HaveField("Kubernetes", "1.30.3"))))
}

func TestUTF16WithoutItsMarkIsNeverPassedOver(t *testing.T) {
	w := newWorkplace(t, map[string]string{"in/a.yaml": compliant("a"), "in/b.yaml": strings.Join(strings.Split(deployment("b", ""), ""), "\x00")})
	w.Expect(w.run("check", "in/b.yaml")).To(ends(2, "b.yaml:1: this line is not UTF-8"))
	w.Expect(w.run("lint", "in")).To(ends(2, "b.yaml:1: this line is not UTF-8"))
	w.Expect(w.run("check", "in")).To(ends(3, "b.yaml:1: this line is not UTF-8"))
}
