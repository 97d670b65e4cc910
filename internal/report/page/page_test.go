package page

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// eventBound is for what the browser does in a later task, such as following a fragment.
const eventBound = "30s"

func TestInChromium(t *testing.T) {
	browser := startChromium(t)
	for name, test := range map[string]func(*testing.T, *chromium){
		"what broke comes first":       whatBrokeComesFirst,
		"filters":                      filters,
		"keyboard":                     keyboard,
		"a link opens all of a cell":   aLinkOpensAllOfACell,
		"both schemes are readable":    bothSchemesAreReadable,
		"hostile text stays text":      hostileTextStaysText,
		"the policy refuses additions": thePolicyRefusesAdditions,
		"a long mark covers nothing":   aLongMarkCoversNothing,
		"a plain run":                  aPlainRun,
		"no results":                   noResults,
		"each cause is shown once":     eachCauseIsShownOnce,
		"search finds what is shown":   searchFindsWhatIsShown,
		"reading closes no cell":       readingClosesNoCell,
		"the address has the view":     theAddressHasTheView,
		"each step back is a change":   eachStepBackIsAChange,
		"a phone keeps the row's name": aPhoneKeepsTheRowsName,
		"a known failure's overview":   aKnownFailuresOverview,
		"a statement comes first":      aStatementComesFirst,
		"a statement prints alone":     aStatementPrintsAlone,
		"5000 cells":                   fiveThousandCells,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser) })
	}
}

// save writes the page into a folder with the given evidence, and returns its address.
func save(t *testing.T, results resultfile.Results, evidence map[string]string) string {
	t.Helper()
	return saveConcluded(t, results, report.Conclude(results), evidence)
}

func saveConcluded(t *testing.T, results resultfile.Results, conclusion report.Conclusion, evidence map[string]string) string {
	t.Helper()
	g := NewWithT(t)
	dir := testenv.WriteFiles(t, evidence)
	saved, err := os.Create(filepath.Join(dir, "report.html"))
	g.Expect(err).NotTo(HaveOccurred())
	defer saved.Close()
	g.Expect(Write(saved, results, conclusion, os.DirFS(dir))).To(Succeed())
	return (&url.URL{Scheme: "file", Path: saved.Name()}).String()
}

func (p *tab) linkedIDs(selector string) []string {
	return evaluate[[]string](p, "[...document.querySelectorAll(`"+selector+"`)].map((link) => new URLSearchParams(link.hash.slice(1)).get('cell'))")
}

func (p *tab) openID() string {
	return p.text("dialog[open] h2")
}

func whatBrokeComesFirst(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, night(), nil))
	p.Expect(p.text("h1")).To(Equal("gauntlet nightly failed"))
	p.Expect(p.all("#counts button", "textContent")).To(HaveExactElements(
		"✗ 1 failed", "! 1 could not be tested", "○ 1 skipped", "✗ 1 failed as known", "✓ 1 passed on retry", "✓ 1 passed"))
	p.Expect(p.linkedIDs("#attention div > a")).To(HaveExactElements(failedID, erroredID, skippedID, knownID, flakyID))
	p.Expect(p.all("#grid tbody th", "textContent")).To(HaveExactElements("fleet-agent 0.9.0 admission", "fleet-agent 0.10.2 admission", "gatekeeper 3.17.1 admission"))
	p.Expect(p.all("#grid td", "textContent")).To(HaveExactElements(
		"✓ flaky: ready (kind)✓ admitted (local)", "", "",
		"", "✗ known: admitted", "✗ fail: blocked †",
		"○ skip", "! error"))
}

func filters(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, night(), nil))
	for _, filter := range []struct {
		name, typed string
		want        []string
	}{
		{"text", "SURPRISE fleet", []string{failedID}},
		{"text", "nothing has this", nil},
		{"verdict", "s", []string{skippedID}},
		{"component", "g", []string{skippedID, erroredID}},
		{"kubernetes", "1.34", []string{failedID, erroredID}},
		{"profile", "r", []string{knownID, failedID}},
		{"provider", "k", []string{flakyID}},
	} {
		p.focus("[name=" + filter.name + "]")
		p.press(filter.typed)
		p.Expect(p.linkedIDs("#grid a")).To(ConsistOf(filter.want), filter.name)
		p.Expect(p.linkedIDs("#attention div > a")).To(ConsistOf(filter.want), filter.name)
		p.focus("#clear")
		p.press(kb.Enter)
		p.Expect(p.text("#shown")).To(Equal("6 of 6 shown"))
	}

	p.focus("#counts [value=fail]")
	p.press(kb.Enter)
	p.Expect(p.all("#grid th", "textContent")).To(HaveExactElements("Component and case", "1.34", "RKE2 1.34 with restricted Pod Security", "fleet-agent 0.10.2 admission"))
	p.focus("[name=provider]")
	p.press("k")
	p.Expect(p.text("#grid")).To(Equal("No cell matches."))
}

func keyboard(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, night(), nil))
	p.press("/")
	p.Expect(p.all(":focus", "name")).To(HaveExactElements("text"))
	for range len(p.all("select, #clear, #attention a", "tagName")) + 1 {
		p.press(kb.Tab)
		p.Expect(evaluate[string](p, "getComputedStyle(document.activeElement).outlineStyle")).To(Equal("solid"))
	}
	p.Expect(p.linkedIDs("#grid :focus")).To(HaveExactElements(flakyID))
	for _, move := range []struct{ key, to string }{
		{kb.ArrowDown, passedID},
		{kb.ArrowDown, knownID},
		{kb.ArrowUp, passedID},
		{kb.ArrowDown, knownID},
		{kb.ArrowRight, failedID},
		{kb.Home, knownID},
		{kb.Tab, skippedID},
		{kb.End, erroredID},
		{kb.ArrowLeft, skippedID},
	} {
		p.press(move.key)
		p.Expect(p.linkedIDs("#grid :focus")).To(HaveExactElements(move.to), "%+q", move.key)
	}
	// The second time shows that closing has let go of the fragment.
	for _, closer := range []string{kb.Escape, kb.Tab + kb.Enter} {
		p.press(kb.Enter)
		p.Eventually(p.openID, eventBound).Should(Equal(skippedID))
		p.press(closer)
		p.Eventually(p.openID, eventBound).Should(BeEmpty())
		p.Expect(p.linkedIDs("#grid :focus")).To(HaveExactElements(skippedID))
	}
}

func aLinkOpensAllOfACell(t *testing.T, browser *chromium) {
	var words []string
	detailed(func(word string) string {
		words = append(words, word)
		return word
	})
	address := save(t, night(), map[string]string{"cases/failed/events.log": "the last event\n", "cases/failed/pods/a #1.log": "", "attempts/1/etcd.log": ""})
	p := browser.open(t, address+"#cell="+failedID)
	p.Expect(p.openID()).To(Equal(failedID))
	details := p.text("dialog")
	for _, word := range append(words, "the last event", "gauntlet matrix 'my matrix.yaml' "+failedID, "expired", "0.0 s", "1.5 s") {
		p.Expect(details).To(ContainSubstring(word))
	}
	folder := strings.TrimSuffix(address, "report.html")
	p.Expect(p.all("dialog a", "href")).To(HaveExactElements(
		"https://example.com/issues/1", folder+"attempts/1/etcd.log", folder+"cases/failed/events.log", folder+"cases/failed/pods/a%20%231.log"))

	evaluate[string](p, "location.hash = '#cell=gone%'")
	p.Eventually(func() string { return p.text("#notice") }, eventBound).Should(Equal("This report has no cell gone%"))
	p.Expect(p.openID()).To(BeEmpty())
	p.Expect(evaluate[bool](p, "scrollTo(0, 1e6); "+isInView("#notice"))).To(BeTrue())
}

func bothSchemesAreReadable(t *testing.T, browser *chromium) {
	measure, err := os.ReadFile("testdata/contrast.js")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	p := browser.open(t, save(t, night(), nil)+"#cell="+failedID)
	for scheme, brightness := range map[string]OmegaMatcher{"light": BeNumerically(">", 0.9), "dark": BeNumerically("<", 0.1)} {
		call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		measured := evaluate[struct{ PageLuminance, LeastContrast float64 }](p, string(measure))
		p.Expect(measured.PageLuminance).To(brightness, scheme)
		p.Expect(measured.LeastContrast).To(BeNumerically(">=", 4.5), "WCAG's level AA, in %s", scheme)
	}
}

func hostileTextStaysText(t *testing.T, browser *chromium) {
	const markup = `</script></title><!--<script>"'><img src=x onerror=alert(1)>`
	const hostile = "javascript:alert(1)//" + markup + "\u202e"
	r := detailed(func(string) string { return hostile })
	r.ID = hostile
	r.Scenario = hostile
	r.Case = hostile
	r.Provider = hostile
	r.Kubernetes = hostile
	r.State = hostile
	r.Profiles = []string{hostile}
	r.Rerun = []string{hostile}
	r.Components = []result.Component{{Name: hostile, Version: hostile}}
	r.Artifacts = "javascript:alert(1)"
	r.Controls[0].Verdict = hostile
	results := resultfile.New([]result.Result{r})
	results.Matrix = &resultfile.Matrix{Name: hostile, Run: hostile, Digest: hostile, Gauntlet: hostile}

	record := qualification.Record{Matrix: *results.Matrix, Objections: []string{hostile}, Waivers: []qualification.Waiver{{Cell: hostile, KnownFailure: r.KnownFailure}}}
	p := browser.open(t, saveConcluded(t, results, report.ConcludeRecord(record), map[string]string{r.Artifacts + "/events.log": hostile, r.Artifacts + "/<img src=x>": ""}))
	p.focus("#grid a")
	p.press(kb.Enter)
	p.Eventually(p.openID, eventBound).Should(Equal("javascript:alert(1)//" + markup + `\u202e`))
	for _, part := range []string{"title", "h1", "#statement", "#filters", "#attention", "#grid", "dialog"} {
		p.Expect(p.text(part)).To(And(ContainSubstring(markup), Not(ContainSubstring("\u202e"))), part)
	}
	p.Expect(p.all("img, script, [onerror]", "tagName")).To(HaveExactElements("SCRIPT", "SCRIPT"))
	p.Expect(p.all("a", "protocol")).To(HaveExactElements("file:", "file:", "file:", "file:"))
}

func thePolicyRefusesAdditions(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, night(), nil))
	p.Expect(evaluate[[]string](p, `new Promise((resolve) => {
		const refused = [];
		document.addEventListener("securitypolicyviolation", (event) => refused.push(event.effectiveDirective) === 3 && resolve(refused));
		fetch("data:,").catch(() => {});
		document.body.setAttribute("style", "color: red");
		try { document.body.innerHTML = "<b></b>"; } catch {}
	})`)).To(ConsistOf("connect-src", "style-src-attr", "require-trusted-types-for"))
	p.Expect(p.text("#shown")).To(Equal("6 of 6 shown"))
	p.Expect(p.takeFaults()).NotTo(BeEmpty())
}

func aLongMarkCoversNothing(t *testing.T, browser *chromium) {
	results := night()
	for i := range results.Results {
		results.Results[i].Level = "privileged"
	}
	p := browser.open(t, save(t, results, nil))
	p.Expect(evaluate[[]float64](p, `[...document.querySelectorAll("#attention li")].map((item) =>
		item.lastChild.getBoundingClientRect().left - item.firstChild.getBoundingClientRect().right)`)).To(HaveEach(BeNumerically(">", 0)))
}

func aPlainRun(t *testing.T, browser *chromium) {
	bare := result.Result{ID: "s/c", Scenario: "s", Case: "c"}.Ended(result.Error, "")
	p := browser.open(t, save(t, resultfile.Results{Results: []result.Result{bare}}, nil)+"#cell=s/c")
	p.Expect(p.all("#grid th, #grid td", "textContent")).To(HaveExactElements("Case", "no version", "no profile", "c", "! error"))
	p.Expect(p.text("dialog")).To(Equal("s/cCloseVerdict! error"))
}

func noResults(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, resultfile.Results{}, nil))
	p.Expect(p.text("h1, #shown")).To(Equal("gauntlet incomplete\n0 of 0 shown"))
}

func fiveThousandCells(t *testing.T, browser *chromium) {
	var cells []result.Result
	for i := range 5000 {
		r := passing(fmt.Sprint("scenario-", i/500), fmt.Sprint("1.", 25+i%10), []string{"baseline", "restricted"}[i/10%2], "agent", fmt.Sprintf("2.%d.0", i/20))
		if i%10 == 0 {
			r = r.Ended(result.Fail, "1 missing violation")
		}
		cells = append(cells, r)
	}
	p := browser.open(t, save(t, resultfile.New(cells), nil))
	p.Expect(p.all("#grid a", "tagName")).To(HaveLen(5000))
	p.Expect(p.all("#grid [tabindex='0']", "tagName")).To(HaveLen(10))
	p.Expect(p.text("dialog")).To(BeEmpty(), "details are drawn on demand")

	p.focus("#more")
	p.press(kb.Enter)
	p.Expect(p.linkedIDs("#attention :focus")).To(HaveExactElements(cells[80].ID))
	p.Expect(p.text("#more")).To(Equal("Show 200 of 292 more"))

	p.press("/")
	call(p, input.InsertText, input.InsertTextParams{Text: "1.34,restricted,agent=2.249.0"})
	p.Expect(p.text("#shown")).To(Equal("1 of 5000 shown"))
	p.focus("#grid a")
	p.press(kb.Enter)
	p.Eventually(p.openID, eventBound).Should(Equal(cells[4999].ID))
}
