package fix_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
)

const plainPod = `# The shop.
apiVersion: v1
kind: Pod
metadata: {name: web}

spec:
  containers:
  - name: app   # ours
    image: app
    env:
    - name: PASSWORD
      value: planted
`

// applied returns a manifest after git has applied the fix for its first violations.
func applied(t *testing.T, text string, rules ...string) (edited, diff string, _ error) {
	g := NewWithT(t)
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Lacking(t, err.Error())
	}
	dir := testenv.WriteFiles(t, map[string]string{"my app.yaml": text})
	path := filepath.Join(dir, "my app.yaml")
	objects, err := manifest.Read(path, []byte(text))
	g.Expect(err).NotTo(HaveOccurred())
	c := scenario.Case{Steps: []scenario.Step{{Deploy: manifest.Place(objects, "app")}}}
	var observed result.Observation
	for _, object := range c.Objects() {
		for _, rule := range rules {
			observed.Violations = append(observed.Violations, violation.Violation{Source: violation.PSA, Rule: rule, Workload: object.ID()})
		}
	}
	changes, err := (&fix.Search{Case: c}).Next(observed)
	g.Expect(err).NotTo(HaveOccurred())

	made, err := fix.DiffOf(c, changes, func(object manifest.Object) yamlfile.Position {
		line, _ := strconv.Atoi(strings.TrimPrefix(object.Origin, path+":"))
		return yamlfile.Position{File: path, Line: line}
	}, func(line string) bool { return strings.Contains(line, "planted") })
	if err != nil {
		return "", "", err
	}
	command := made.Command(filepath.Join(testenv.WriteFiles(t, map[string]string{"fix.diff": string(made.Text)}), "fix.diff"))
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s\n%s", output, made.Text)
	return testenv.ReadFiles(t, dir)["my app.yaml"], string(made.Text), nil
}

func TestADiffChangesNothingButItsFields(t *testing.T) {
	wanted := strings.Replace(plainPod, "    env:\n", "    securityContext:\n      allowPrivilegeEscalation: false\n    env:\n", 1)
	for name, saved := range map[string]func(string) string{
		"plain":   func(text string) string { return text },
		"Windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"mixed line ends": func(text string) string {
			return strings.Replace(strings.ReplaceAll(text, "\n", "\r\n"), "\r\n", "\n", 2)
		},
		"no last line end": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"twice":            func(text string) string { return text + "---\n" + strings.Replace(text, "web", "other", 1) },
		"in a List": func(text string) string {
			return "apiVersion: v1\nkind: List\nitems:\n-\n  " + strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(text), "\n\n", "\n"), "\n", "\n  ") + "\n"
		},
	} {
		edited, diff, err := applied(t, saved(plainPod), "allowPrivilegeEscalation")
		NewWithT(t).Expect(edited, err).To(Equal(saved(wanted)), name)
		NewWithT(t).Expect(diff).NotTo(ContainSubstring("planted"), name)
	}
}

func TestADiffEditsTheContextThatIsThere(t *testing.T) {
	for before, after := range map[string]string{
		"securityContext: # why\n      privileged: true\n      runAsUser: 5 # ours": "securityContext: # why\n      runAsUser: 5 # ours\n      allowPrivilegeEscalation: false",
		"securityContext: {allowPrivilegeEscalation: true, runAsUser: 5}":           "securityContext: {allowPrivilegeEscalation: false, runAsUser: 5}",
		"securityContext: {}": "securityContext:\n      allowPrivilegeEscalation: false",
		"securityContext:":    "securityContext:\n      allowPrivilegeEscalation: false",
	} {
		with := func(context string) string {
			return strings.Replace(plainPod, "    env:", "    "+context+"\n    env:", 1)
		}
		edited, _, err := applied(t, with(before), "allowPrivilegeEscalation", "privileged")
		NewWithT(t).Expect(edited, err).To(Equal(with(after)))
	}
}

func TestADiffAddsANamespaceThatNeedsALabel(t *testing.T) {
	edited, _, err := applied(t, plainPod+"  hostPID: true", "hostNamespaces")
	NewWithT(t).Expect(edited, err).To(And(HavePrefix(plainPod+"  hostPID: true\n---\n"), ContainSubstring("pod-security.kubernetes.io/enforce: privileged")))
}

func TestThereIsNoDiffForJSON(t *testing.T) {
	_, _, err := applied(t, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": [{"name": "app"}]}}`, "allowPrivilegeEscalation")
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("this is JSON")))
}

func TestADiffCopiesNoPrivateLine(t *testing.T) {
	g := NewWithT(t)
	const context = "    securityContext: {privileged: true, runAsUser: 5}\n"
	edited, diff, err := applied(t, plainPod+context+"    args: [--token=planted]\n", "privileged")
	g.Expect(edited, err).To(Equal(plainPod + "    securityContext: {runAsUser: 5}\n    args: [--token=planted]\n"))
	g.Expect(diff).NotTo(ContainSubstring("planted"))

	_, _, err = applied(t, plainPod+"  - {name: b, args: [planted], securityContext: {privileged: true}}\n", "privileged")
	g.Expect(err).To(MatchError(ContainSubstring("may have a secret")))
}

func TestAPodsContextGoesBeforeContainersThatEndInAPrivateLine(t *testing.T) {
	edited, _, err := applied(t, plainPod, "runAsNonRoot")
	NewWithT(t).Expect(edited, err).To(Equal(strings.Replace(plainPod, "spec:\n", "spec:\n  securityContext:\n    runAsNonRoot: true\n", 1)))
}
