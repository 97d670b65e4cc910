package check_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

func TestTheLineIsThatOfTheWorkloadsOwnContainer(t *testing.T) {
	pod := func(name, indent string) string {
		return strings.ReplaceAll("apiVersion: v1\nkind: Pod\nmetadata:\n  name: "+name+"\nspec:\n  containers:\n", "\n", "\n"+indent)
	}
	files := map[string]string{
		"list.yaml":              "apiVersion: v1\nkind: List\nitems:\n- " + pod("one", "  ") + "      - name: c\n- " + pod("two", "  ") + "  - name: c\n",
		"chart/Chart.yaml":       "apiVersion: v2\nname: r\nversion: 1.0.0\n",
		"chart/templates/a.yaml": pod("{{ .Release.Name }}-a", "") + "  - name: c\n---\n" + pod("{{ .Release.Name }}-b", "") + "  - name: c\n",
	}
	for _, test := range []struct {
		path, pod, file string
		line            int
	}{{"list.yaml", "one", "list.yaml", 10}, {"list.yaml", "two", "list.yaml", 17}, {"chart", "r-b", "chart/templates/a.yaml", 15}} {
		g := NewWithT(t)
		one := violation.Violation{Workload: "app/Pod/" + test.pod, Containers: []string{"c"}}
		refused := result.Result{Kubernetes: "1.34.3"}
		refused.Violations = []violation.Violation{one}
		g.Expect(cellsOf(t, files, test.path)[0].Amend(t.Context(), refused).Locate(one)).To(And(HaveField("File", test.file), HaveField("Line", test.line)))
	}
}
