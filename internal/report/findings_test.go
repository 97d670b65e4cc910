package report

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func failedAt(file string) resultfile.Results {
	r := failed()
	r.Locations = []result.Location{{Workload: "app/Pod/p", File: file, Line: 7}}
	return resultfile.New([]result.Result{r})
}

func TestAFindingsPathStartsAtTheRepositorysRoot(t *testing.T) {
	dir := testenv.WriteFiles(t, map[string]string{"repo/.git/HEAD": "", "repo/deploy/web.yaml": "", "repo/base/db.yaml": "", "outside.yaml": ""})
	t.Chdir(filepath.Join(dir, "repo", "deploy"))
	for given, want := range map[string]string{
		"web.yaml": "deploy/web.yaml", "../base/db.yaml": "base/db.yaml", filepath.Join(dir, "repo/base/db.yaml"): "base/db.yaml",
		"../../outside.yaml": "../../outside.yaml", "standard input": "standard input",
	} {
		g := NewWithT(t)
		var annotations strings.Builder
		g.Expect(Annotations(&annotations, failedAt(given))).To(Succeed())
		g.Expect(annotations.String()).To(HavePrefix("::error file=" + want + ",line=7,"))
	}
}

func TestSARIFDescribesEachRuleAndNamesItsSchema(t *testing.T) {
	g := NewWithT(t)
	var text strings.Builder
	g.Expect(SARIF(&text, failedAt("web.yaml"), "v1")).To(Succeed())
	var log struct {
		Schema string `json:"$schema"`
		Runs   []struct {
			Tool struct {
				Driver struct {
					Rules []struct{ FullDescription, Help struct{ Text string } }
				}
			}
		}
	}
	g.Expect(json.Unmarshal([]byte(text.String()), &log)).To(Succeed())
	g.Expect(log.Schema).To(ContainSubstring("sarif-2.1.0"))
	g.Expect(log.Runs[0].Tool.Driver.Rules).To(ConsistOf(And(HaveField("FullDescription.Text", HavePrefix("Pod Security")), HaveField("Help.Text", Not(BeEmpty())))))
}
