package page

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// saveQualification writes the page of a chart on two platforms, with that many objections.
func saveQualification(t *testing.T, objections int) string {
	day := time.Date(2030, 2, 3, 4, 5, 0, 0, time.UTC)
	cells := []result.Result{passing("web", "1.34", "restricted", "web", "1"), passing("web", "1.30", "openshift-4", "web", "1")}
	for i := range cells {
		cells[i].Started = day
		cells[i].Product = &result.Product{Charts: []result.Chart{{Name: "web", Version: "1.2.3", Values: []string{"ha.yaml"}}}, Images: []string{"acme/web:1", "acme/test:1"}}
	}
	cells[0].State = result.Ready
	cells[0].ImageDigests = []result.ImageDigest{{Reference: "docker.io/acme/web:1", Digest: "sha256:abc"}}
	cells[0].Product.Privileges = []result.Privilege{{Workload: "app/Deployment/web", Privilege: "the capability NET_ADMIN"}}
	cells[1].Modelled = []string{"scc"}
	record := qualification.Record{
		Qualified: objections == 0, Date: day, Matrix: resultfile.Matrix{Name: "web", Gauntlet: "v9.9.9"},
		Waivers: []qualification.Waiver{{Cell: cells[1].ID, Modelled: "scc"}},
	}
	for i := range objections {
		record.Objections = append(record.Objections, fmt.Sprint("objection number ", i+1))
	}
	return saveConcluded(t, resultfile.New(cells), report.ConcludeRecord(record), nil)
}

func aStatementComesFirst(t *testing.T, browser *chromium) {
	p := browser.open(t, saveQualification(t, 0))
	p.Expect(p.text("#decision")).To(Equal("web 1.2.3 is qualified on 2 platforms. Of those, 1 was modelled. The workloads ran and became Ready in 1 of the 2 tests."))
	p.Expect(p.all("h2", "textContent")[:5]).To(HaveExactElements("What was tested", "Platforms", "Waivers", "Privileges that the product needs", "Every test"))
	p.Expect(p.all("#tested dd", "innerText")).To(HaveExactElements(
		"web 1.2.3", "web: ha.yaml", "web/admission", "docker.io/acme/test:1 (not run, so no digest)\ndocker.io/acme/web:1 sha256:abc",
		"tested 2030-02-03, decided 2030-02-03 04:05 UTC", "gauntlet v9.9.9"))
	p.Expect(p.all("#platforms tbody tr", "innerText.replace(/\\s+/g, ' ').trim()")).To(HaveExactElements(
		"Kubernetes 1.34 with restricted Pod Security 1.34.3 real ha.yaml runs and is Ready ✓ 1 passed", "OpenShift 4.17 1.30.3 modelled ha.yaml is admitted ✓ 1 passed"))
	p.Expect(p.all("#privileges tbody tr", "innerText")).To(HaveExactElements("app/Deployment/web\tthe capability NET_ADMIN\tKubernetes 1.34 with restricted Pod Security"))
	p.Expect(p.text("#waivers")).To(ContainSubstring("model of OpenShift's SCC admission"))

	p = browser.open(t, saveQualification(t, 30))
	p.Expect(p.text("#decision")).To(Equal("web 1.2.3 is not qualified, for 30 reasons."))
	p.Expect(p.all("#objections li", "tagName")).To(HaveLen(30))
}

// printed returns the text of each page of the PDF, with no spaces, since a line may break at any.
func (p *tab) printed(t *testing.T) []string {
	reader, err := exec.LookPath(filepath.Join(filepath.Dir(os.Getenv("GAUNTLET_CHROMIUM")), "pdftotext"))
	if err != nil {
		testenv.Lacking(t, "no pdftotext; set GAUNTLET_CHROMIUM to what hack/chromium prints: "+err.Error())
	}
	document, err := chromedp.Call(p.ctx, page.PrintToPDF, page.PrintToPDFParams{})
	p.Expect(err).NotTo(HaveOccurred())
	command := exec.Command(reader, "-raw", "-", "-")
	command.Stdin = bytes.NewReader(document.Data)
	text, err := command.Output()
	p.Expect(err).NotTo(HaveOccurred())
	return strings.Split(strings.TrimSuffix(strings.NewReplacer(" ", "", "\n", "").Replace(string(text)), "\f"), "\f")
}

func aStatementPrintsAlone(t *testing.T, browser *chromium) {
	p := browser.open(t, saveQualification(t, 0)+"#cell=gone")
	p.Expect(p.printed(t)).To(HaveExactElements(And(
		ContainSubstring("web1.2.3isqualifiedon2platforms"), ContainSubstring("OpenShift4.17"), ContainSubstring("NET_ADMIN"), ContainSubstring("1of1"),
		Not(MatchRegexp("Clear|Grid|Everytest|hasnocell")))))
	p.Expect(browser.open(t, saveQualification(t, 90)).printed(t)).To(ContainElement(ContainSubstring("objectionnumber90")))
	p.Expect(strings.Join(browser.open(t, save(t, night(), nil)).printed(t), "")).To(And(ContainSubstring("gatekeeper3.17.1"), Not(ContainSubstring("Clear"))))
}
