package page

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func endedIn(verdict result.Verdict, artifacts string) result.Result {
	return result.Result{Artifacts: artifacts}.Ended(verdict, "")
}

func TestEvidenceOutsideTheFolderIsNeitherReadNorLinked(t *testing.T) {
	g := NewWithT(t)
	dir := testenv.WriteFiles(t, map[string]string{"outside/case/events.log": "secret", "artifacts/events.log": "of no case", "artifacts/own/events.log": "own"})
	artifacts := filepath.Join(dir, "artifacts")
	g.Expect(os.Symlink("../outside", filepath.Join(artifacts, "linked-folder"))).To(Succeed())
	g.Expect(os.Mkdir(filepath.Join(artifacts, "linked-file"), 0o755)).To(Succeed())
	g.Expect(os.Symlink("../../outside/case/events.log", filepath.Join(artifacts, "linked-file", "events.log"))).To(Succeed())

	reader := evidenceReader{artifacts: os.DirFS(artifacts)}
	g.Expect(reader.events("own")).To(Equal(tail{Text: "own"}))
	for _, name := range []string{
		"../outside/case", "own/../../outside/case", filepath.Join(dir, "outside/case"), "linked-folder", "linked-folder/case", "linked-file", "", ".", "absent",
	} {
		g.Expect(reader.list(name)).To(BeZero(), name)
		g.Expect(reader.events(name)).To(BeZero(), name)
	}
}

func TestThePageNeedsNoEvidence(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	g.Expect(Write(&out, night(), report.Conclude(night()), nil)).To(Succeed())
	g.Expect(out.String()).To(And(ContainSubstring(failedID), Not(ContainSubstring(`"href"`))))
}

func TestEvidenceIsBoundedAndFailuresGetTheRoomFirst(t *testing.T) {
	g := NewWithT(t)
	artifacts := fstest.MapFS{"c/events.log": {Data: []byte(strings.Repeat("an event\n", maxTailBytes) + "the last\n")}}
	for i := range maxFiles + 2 {
		artifacts[fmt.Sprint("many/", i)] = &fstest.MapFile{}
	}
	results := []result.Result{endedIn(result.Pass, "many"), endedIn(result.Pass, "c")}
	for range maxAllTailBytes/maxTailBytes + 10 {
		results = append(results, endedIn(result.Error, "c"))
	}
	cells := newData(append(results, endedIn(result.Fail, "c")), artifacts).Cells

	g.Expect(cells[0].Evidence).To(And(HaveField("Files", HaveLen(maxFiles)), HaveField("More", 2)))
	g.Expect(cells[1].Events).To(BeZero())
	g.Expect(cells[len(cells)-2].Events).To(Equal(tail{Cut: true}))
	failure := cells[len(cells)-1].Events
	g.Expect(failure).To(And(HaveField("Cut", true), HaveField("Text", And(HavePrefix("an event\n"), HaveSuffix("the last\n")))))
	g.Expect(len(failure.Text)).To(BeNumerically("<=", maxTailBytes))
}

func TestAnOnlyStepIsNotWrittenTwice(t *testing.T) {
	g := NewWithT(t)
	r := detailed(plainly)
	r.Steps = []result.Step{{Action: "deploy", Outcome: r.Outcome}}
	var out strings.Builder
	g.Expect(Write(&out, resultfile.New([]result.Result{r}), report.Conclusion{}, nil)).To(Succeed())
	g.Expect(strings.Count(out.String(), "refused message")).To(Equal(1))
	g.Expect(out.String()).To(ContainSubstring(`"action":"deploy","verdict":"fail","state":"blocked"`))
}

func TestOnlyAWebAddressIsALink(t *testing.T) {
	for text, want := range map[string]string{
		"https://example.com/1": "https://example.com/1", "HTTP://example.com": "http://example.com",
		"javascript://example.com/%0aalert(1)": "", "JavaScript:alert(1)": "", "data:text/html,a": "",
		"file://host/etc": "", "//example.com": "", "https:relative": "", "PROJ-12": "",
	} {
		NewWithT(t).Expect(webLink(text)).To(Equal(want), text)
	}
}
