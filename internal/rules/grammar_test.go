package rules

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestRefusalsByPoliciesAndWebhooks(t *testing.T) {
	const (
		policy  = `pods "p" is forbidden: ValidatingAdmissionPolicy 'a.example' with binding 'b' denied request: `
		kyverno = `admission webhook "validate.kyverno.svc-fail" denied the request: `
		quoted  = `pods "p" is forbidden: violates PodSecurity "baseline:latest": host namespaces (hostPID=true)`
	)
	for _, test := range []struct {
		message string
		want    []string
	}{
		{policy + "failed expression: false", []string{"vap/a.example"}},
		{policy + quoted, []string{"vap/a.example"}},
		{policy + `admission webhook "other.example" denied the request: no`, []string{"vap/a.example"}},
		{policy + "failed to configure binding: no params found", []string{}},
		{policy + "compilation error: compilation failed", []string{}},
		{kyverno + "\n\nresource Pod/a/p was blocked due to the following policies \n\nroot:\n  no-root: 'a text\n    that: goes on'\n", []string{"kyverno/root/no-root"}},
		{kyverno + quoted, []string{`kyverno/unknown "` + kyverno + quoted + `"`}},
		{kyverno + "Policy one failed: no; Policy two error: never", []string{"kyverno/one", "kyverno/two"}},
		{`admission webhook "guard.example" denied the request: ` + quoted, []string{"webhook/guard.example"}},
		{`admission webhook "guard.example" denied the request: ` + policy + "no", []string{"webhook/guard.example"}},
		{`admission webhook "guard.example" denied the request without explanation`, []string{"webhook/guard.example"}},
		{`Internal error occurred: failed calling webhook "validate.kyverno.svc-fail": connect: connection refused`, []string{}},
	} {
		NewWithT(t).Expect(described(FromRefusal(test.message, release.V(1, 30, 0)))).To(Equal(test.want), test.message)
	}
}

func TestTheLabelledRefusals(t *testing.T) {
	for name, asSent := range map[string]*strings.Replacer{
		"scc-01-v3-space-separated":   strings.NewReplacer("\n\nI would rather not hand out the privileged SCC just for this.", ""),
		"vap-01-provisioner-pod":      strings.NewReplacer("\n    ", " "),
		"kyverno-01-escaped-policies": strings.NewReplacer(`\n`, "\n", `\"`, `"`),
	} {
		g := NewWithT(t)
		dir := testenv.Shared(t, "cases", name)
		var label struct{ Violations []violation.Violation }
		data, err := os.ReadFile(filepath.Join(dir, "expected.json"))
		g.Expect(json.Unmarshal(data, &label), err).To(Succeed())
		data, err = os.ReadFile(filepath.Join(dir, "input.txt"))
		g.Expect(described(FromRefusal(asSent.Replace(string(data)), release.Version{})), err).To(Equal(described(label.Violations)))
	}
}

func TestLayersThatWereNotReached(t *testing.T) {
	layers := []violation.Source{violation.SCC, violation.PSA, violation.Webhook, violation.Kubelet, violation.Runtime, violation.SELinux}
	for source, want := range map[violation.Source][]violation.Source{
		violation.SCC: layers[1:], violation.VAP: layers[2:], violation.Kyverno: layers[3:], violation.Kubelet: layers[4:], violation.Runtime: {}, violation.CIS: {},
	} {
		NewWithT(t).Expect(LayersNotReached([]violation.Violation{{Source: source}}, layers)).To(Equal(want), string(source))
	}
}

func described(violations []violation.Violation) []string {
	lines := []string{}
	for _, v := range violations {
		lines = append(lines, v.String())
	}
	return lines
}
