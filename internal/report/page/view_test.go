package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// isInView is an expression that is true if the element is what a reader sees at its own middle.
func isInView(selector string) string {
	return "{ const node = document.querySelector(`" + selector + "`), box = node.getBoundingClientRect();" +
		"node.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)) }"
}

func (p *tab) drag(fromX, toX, y float64) {
	event := input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMousePressed, X: fromX, Y: y, Button: "left", ClickCount: 1}
	call(p, input.DispatchMouseEvent, event)
	event.X = toX
	event.Type = input.DispatchMouseEventTypeMouseMoved
	call(p, input.DispatchMouseEvent, event)
	event.Type = input.DispatchMouseEventTypeMouseReleased
	call(p, input.DispatchMouseEvent, event)
}

func eachCauseIsShownOnce(t *testing.T, browser *chromium) {
	const cause = `violates PodSecurity "restricted:latest": runAsNonRoot != true, seccompProfile`
	refusal := func(pod int) string { return fmt.Sprintf(`pods "web-%d" is forbidden: %s`, pod, cause) }
	r := passing("web", "1.34", "restricted", "web", "1").Ended(result.Fail, "2 unexpected violations")
	for _, rule := range []string{"runAsNonRoot", "seccompProfile_restricted"} {
		r.Violations = append(r.Violations, violation.Violation{Source: violation.PSA, Rule: rule, Workload: "app/Deployment/web", Message: refusal(1)})
	}
	r.Unexpected = r.Violations
	r.Steps = []result.Step{{Action: "patch"}, {Action: "deploy", Outcome: r.Outcome}}
	r.Timeline = []result.Moment{{Text: refusal(1)}, {Text: refusal(2)}}
	r.Artifacts = "cases/web"
	p := browser.open(t, save(t, resultfile.New([]result.Result{r}), map[string]string{"cases/web/events.log": refusal(1) + "\n" + refusal(2)})+"#cell="+r.ID)
	p.Expect(strings.Count(p.text("dialog"), cause)).To(Equal(1))
	p.Expect(p.all("dialog li b", "textContent")).To(HaveExactElements("psa/runAsNonRoot", "psa/seccompProfile_restricted"))
}

func searchFindsWhatIsShown(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, night(), nil))
	find := func(text string) []string {
		p.focus("#clear")
		p.press(kb.Enter + "/")
		call(p, input.InsertText, input.InsertTextParams{Text: text})
		return p.linkedIDs("#grid a")
	}
	detailed(func(word string) string {
		p.Expect(find(word)).To(ContainElement(failedID), word)
		return word
	})
	p.Expect(find("flaky: ready")).To(HaveExactElements(flakyID))
	p.Expect(find("known 2031-05-31")).To(HaveExactElements(knownID))
}

func readingClosesNoCell(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, night(), nil)+"#cell="+failedID)
	p.drag(800, 100, 30)
	p.Expect(evaluate[string](p, "String(getSelection())")).NotTo(BeEmpty())
	p.press(" ")
	p.Eventually(func() float64 { return evaluate[float64](p, "dialog.scrollTop") }, eventBound).Should(BeNumerically(">", 0))
	p.Expect(p.openID()).To(Equal(failedID))
	p.drag(100, 100, 30)
	p.Eventually(p.openID, eventBound).Should(BeEmpty(), "a click beside the cell closes it")
}

func theAddressHasTheView(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, night(), nil))
	p.press("/")
	call(p, input.InsertText, input.InsertTextParams{Text: "v1.34.3+rke2r1 quota"})
	p.focus("#counts [value=fail]")
	p.press(kb.Enter)
	p.focus("#grid a")
	p.press(kb.Enter)
	p.Eventually(p.openID, eventBound).Should(Equal(failedID))
	shared := browser.open(t, evaluate[string](p, "location.href"))
	p.Expect(chromedp.Do(p.ctx, chromedp.Reload())).To(Succeed())
	for _, view := range []*tab{p, shared} {
		p.Expect(view.all("[name=text], [name=verdict]", "value")).To(HaveExactElements("v1.34.3+rke2r1 quota", "fail"))
		p.Expect(view.linkedIDs("#grid a")).To(HaveExactElements(failedID))
		p.Expect(view.openID()).To(Equal(failedID))
	}
}

func eachStepBackIsAChange(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, night(), nil))
	before := evaluate[int](p, "history.length")
	for i, id := range []string{failedID, erroredID} {
		p.focus(fmt.Sprintf("#attention li:nth-child(%d) a", i+1))
		p.press(kb.Enter)
		p.Eventually(p.openID, eventBound).Should(Equal(id))
		p.press(kb.Escape)
		p.Eventually(p.openID, eventBound).Should(BeEmpty())
	}
	views := []string{erroredID, "", failedID, ""}
	p.Expect(evaluate[int](p, "history.length")).To(Equal(before + len(views)))
	for _, id := range views {
		evaluate[bool](p, "history.back(); true")
		p.Eventually(p.openID, eventBound).Should(Equal(id))
	}
}

func aPhoneKeepsTheRowsName(t *testing.T, browser *chromium) {
	var cells []result.Result
	for minor := 25; minor < 35; minor++ {
		cells = append(cells, passing("web", fmt.Sprint("1.", minor), "restricted", "web", "1.0.0"))
	}
	p := browser.open(t, save(t, resultfile.New(cells), nil))
	p.Expect(chromedp.Do(p.ctx, chromedp.EmulateViewport(375, 667))).To(Succeed())
	p.focus("#grid td:last-child a")
	p.Eventually(func() bool {
		return evaluate[bool](p, "document.querySelector('.scroller').scrollLeft = 1e6; "+isInView("#grid td:last-child a"))
	}, eventBound).Should(BeTrue())
	p.Expect(evaluate[float64](p, "document.querySelector('.scroller').scrollLeft")).To(BeNumerically(">", 300))
	p.Expect(evaluate[bool](p, isInView("#grid tbody th"))).To(BeTrue())
}

func aKnownFailuresOverview(t *testing.T, browser *chromium) {
	p := browser.open(t, save(t, night(), nil)+"#verdict=known")
	p.Expect(p.all("#attention .known-failure a", "href")).To(HaveExactElements("https://example.com/issues/2"))
	p.Expect(p.text("#attention")).To(ContainSubstring("last day 2031-05-31"))
}
