package check_test

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

func namespace(level string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: app, labels: {%s: %s}}}\n", admission.EnforceLabel, level)
}

func TestManifestsThatAreToldApartKeepWhatTheyShare(t *testing.T) {
	objects := HaveField("Steps", ConsistOf(HaveField("Deploy", ConsistOf(HaveField("ID()", "Namespace/app"), HaveField("ID()", "app/Pod/web")))))
	NewWithT(t).Expect(cellsOf(t, map[string]string{
		"namespace.yaml": namespace("baseline"), "dev/web.yaml": pod("web", "a"), "prod/web.yaml": pod("web", "b"),
	}, ".")).To(HaveExactElements(And(HaveField("Name", "dev"), objects), And(HaveField("Name", "prod"), objects)))
}

func TestANamespaceHoldsOnlyForItsOwnFolder(t *testing.T) {
	lax := namespace("privileged")
	strict := namespace("restricted")
	web := pod("web", "a")
	api := pod("api", "a")
	for name, test := range map[string]struct {
		files map[string]string
		paths []string
		// want has the level that each pod is judged under.
		want map[string]string
	}{
		"beside":                {map[string]string{"a/ns.yaml": lax, "a/web.yaml": web, "b/api.yaml": api}, nil, map[string]string{"web": "privileged", "api": ""}},
		"each its own":          {map[string]string{"a/ns.yaml": strict, "a/web.yaml": web, "b/ns.yaml": lax, "b/api.yaml": api}, nil, map[string]string{"web": "restricted", "api": "privileged"}},
		"above":                 {map[string]string{"ns.yaml": lax, "a/web.yaml": web, "b/ns.yaml": strict, "b/api.yaml": api}, nil, map[string]string{"web": "privileged", "api": "restricted"}},
		"below":                 {map[string]string{"a/ns.yaml": lax, "web.yaml": web}, nil, map[string]string{"web": ""}},
		"alone":                 {map[string]string{"a/ns.yaml": lax, "b/web.yaml": web}, nil, map[string]string{"web": ""}},
		"alone and named":       {map[string]string{"a/ns.yaml": lax, "b/web.yaml": web}, []string{"a/ns.yaml", "b"}, map[string]string{"web": "privileged"}},
		"named by a glob":       {map[string]string{"a/ns.yaml": lax, "a/web.yaml": web, "b/api.yaml": api}, []string{"a/ns.yaml", "a/web.yaml", "b/api.yaml"}, map[string]string{"web": "privileged", "api": ""}},
		"in files of their own": {map[string]string{"a.yaml": strict + "---\n" + web, "b.yaml": lax + "---\n" + api}, nil, map[string]string{"web": "restricted", "api": "privileged"}},
	} {
		t.Run(name, func(t *testing.T) {
			levels := map[string]string{}
			for _, cell := range cellsOf(t, test.files, test.paths...) {
				level := ""
				for _, object := range cell.Steps[0].Deploy {
					if object.Role() == manifest.Namespace {
						level = object.Body.GetLabels()[admission.EnforceLabel]
					}
				}
				for _, object := range cell.Steps[0].Deploy {
					if object.Role() == manifest.Workload {
						levels[object.Body.GetName()] = level
					}
				}
				NewWithT(t).Expect(cell.Gaps).To(BeEmpty())
			}
			NewWithT(t).Expect(levels).To(Equal(test.want))
		})
	}
}

func TestAStricterNamespaceThatIsLeftOutIsAGap(t *testing.T) {
	NewWithT(t).Expect(gapsOf(cellsOf(t, map[string]string{"a/ns.yaml": namespace("restricted"), "b/web.yaml": pod("web", "a")}))).To(ConsistOf("Namespace/app"))
}

func TestAPolicyOfOneInputIsForEveryCase(t *testing.T) {
	const policy = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {paramKind: {apiVersion: v1, kind: ConfigMap}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: b}, spec: {policyName: p, paramRef: {name: limits}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}
---
{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: k}}`
	cells := cellsOf(t, map[string]string{
		"policies/Chart.yaml": chartFile, "policies/templates/a.yaml": policy, "web.yaml": pod("web", "a"),
		"chart/Chart.yaml": chartFile, "chart/templates/a.yaml": pod("web", "a"), "base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": pod("web", "a"),
	})
	g := NewWithT(t)
	g.Expect(cells).To(HaveLen(3))
	for _, cell := range cells {
		var ids []string
		for _, object := range cell.Steps[0].Objects() {
			ids = append(ids, object.ID())
		}
		g.Expect(ids).To(ConsistOf("app/Pod/web", "ValidatingAdmissionPolicy/p", "ValidatingAdmissionPolicyBinding/b", "app/ConfigMap/limits"))
		g.Expect(cell.OtherPolicies).To(ConsistOf(HaveField("ID()", "app/ClusterPolicy/k")))
		g.Expect(filepath.Base(cell.Paths[len(cell.Paths)-1])).To(Equal("policies"))
	}
}
