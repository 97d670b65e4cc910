package scenarios_test

import (
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
)

// seed adds the files of this folder that match a pattern.
func seed(f *testing.F, pattern string) {
	g := NewWithT(f)
	here := os.DirFS(".")
	names, err := fs.Glob(here, pattern)
	g.Expect(names, err).NotTo(BeEmpty())
	for _, name := range names {
		text, err := fs.ReadFile(here, name)
		g.Expect(err).NotTo(HaveOccurred())
		f.Add(text)
	}
}

func FuzzScenario(f *testing.F) {
	seed(f, "*/scenario.yaml")
	f.Fuzz(func(t *testing.T, text []byte) {
		loaded, err := scenariofile.LoadFS(fstest.MapFS{"s.yaml": {Data: text}})
		if err != nil {
			return
		}
		if cases, err := scenariofile.Resolve(loaded, scenariofile.Overrides{}); err == nil {
			NewWithT(t).Expect(cases).To(HaveEach(Or(HaveField("Unrunnable", Not(BeNil())), HaveField("Steps", ContainElement(HaveField("Checks()", true))))))
		}
	})
}

func FuzzMatrix(f *testing.F) {
	seed(f, "matrices/*.yaml")
	builtIn, err := scenarios.BuiltIn()
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	f.Fuzz(func(t *testing.T, text []byte) {
		read, err := matrix.Read("m.yaml", text, []string{"auto", "local", "kind", "vm", "rke2"})
		if err != nil {
			NewWithT(t).Expect(err.Error()).To(HavePrefix("m.yaml"))
		} else if cells, err := read.Expand(builtIn); err == nil {
			NewWithT(t).Expect(cells).To(HaveEach(HaveField("ID", MatchRegexp(`^\w[^/]*/\w[^/]*$`))))
		}
	})
}

func FuzzConfiguration(f *testing.F) {
	seed(f, "*/rke2-pss*.yaml")
	f.Add([]byte("profile: cis\nkube-apiserver-arg+: [feature-gates=A=true]\nselinux: yes\npod-security-admission-config-file: /a.yaml\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		tree := fstest.MapFS{"c.yaml": {Data: text}}
		request := profile.Request{Kubernetes: release.V(1, 30, 3)}
		if config, err := rke2config.Read("c.yaml", rke2config.FileSource{Read: tree.ReadFile, List: tree.ReadDir}); err == nil {
			NewWithT(t).Expect(config.APIServerArguments()).NotTo(HaveKey(HavePrefix("--")))
		}
		var err error
		if request.AdmissionFile, err = admission.ReadFile("c.yaml", tree.ReadFile); err != nil {
			return
		}
		if resolved, err := profile.Resolve(request); err == nil {
			NewWithT(t).Expect(resolved.AdmissionConfig).To(ContainSubstring("name: PodSecurity"))
		}
	})
}
