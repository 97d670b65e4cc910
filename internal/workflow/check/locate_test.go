package check_test

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
)

func TestTheLineIsThatOfTheWorkloadsOwnContainer(t *testing.T) {
	pod := func(name, indent string) string {
		return strings.ReplaceAll("apiVersion: v1\nkind: Pod\nmetadata:\n  name: "+name+"\nspec:\n  containers:\n", "\n", "\n"+indent)
	}
	dir := testenv.WriteFiles(t, map[string]string{
		"list.yaml":              "apiVersion: v1\nkind: List\nitems:\n- " + pod("one", "  ") + "      - name: c\n- " + pod("two", "  ") + "  - name: c\n",
		"chart/Chart.yaml":       "apiVersion: v2\nname: r\nversion: 1.0.0\n",
		"chart/templates/a.yaml": pod("{{ .Release.Name }}-a", "") + "  - name: c\n---\n" + pod("{{ .Release.Name }}-b", "") + "  - name: c\n",
	})
	for _, test := range []struct {
		path, pod, file string
		line            int
	}{{"list.yaml", "one", "list.yaml", 10}, {"list.yaml", "two", "list.yaml", 17}, {"chart", "r-b", "chart/templates/a.yaml", 15}} {
		g := NewWithT(t)
		inputs, err := check.Read(check.Request{Paths: []string{filepath.Join(dir, test.path)}})
		g.Expect(err).NotTo(HaveOccurred())
		one := violation.Violation{Workload: "default/Pod/" + test.pod, Containers: []string{"c"}}
		refused := result.Result{Kubernetes: "1.34.3"}
		refused.Violations = []violation.Violation{one}
		g.Expect(inputs[0].Amend(refused, false).Locate(one)).To(And(HaveField("File", filepath.Join(dir, test.file)), HaveField("Line", test.line)))
	}
}
