package page

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// browserBound ends a browser that hangs.
const browserBound = 3 * time.Minute

// chromium is a running browser. chromedp talks to it over pipes, so it needs no port.
type chromium struct{ ctx context.Context }

func startChromium(t *testing.T) *chromium {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("GAUNTLET_CHROMIUM"), "chromium"))
	if err != nil {
		testenv.Lacking(t, "no Chromium; set GAUNTLET_CHROMIUM to what hack/chromium prints: "+err.Error())
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		// No name and no address resolves, so only files can be reached.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if probe := exec.Command("unshare", "--net", "true"); probe.Run() == nil {
		options = append(options, chromedp.ModifyCmdFunc(func(command *exec.Cmd) {
			command.Path = probe.Path
			command.Args = append([]string{"unshare", "--net"}, command.Args...)
		}))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), browserBound)
	t.Cleanup(cancel)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, closeBrowser := chromedp.NewContext(ctx)
	t.Cleanup(closeBrowser)
	NewWithT(t).Expect(chromedp.Do(ctx)).To(Succeed())
	return &chromium{ctx}
}

// tab is one page, with the requests that it has made and the faults that it has logged.
type tab struct {
	*WithT
	ctx context.Context

	mutex            sync.Mutex
	requests, faults []string
}

// open fails the test if, by its end, the page has asked for anything but itself or logged a fault.
func (c *chromium) open(t *testing.T, address string) *tab {
	t.Helper()
	p := &tab{WithT: NewWithT(t)}
	ctx, closeTab := chromedp.NewContext(c.ctx, chromedp.WithListener(p.record))
	p.ctx = ctx
	t.Cleanup(func() {
		closeTab()
		p.mutex.Lock()
		defer p.mutex.Unlock()
		file, _, _ := strings.Cut(address, "#")
		p.Expect(p.requests).To(HaveEach(file))
		p.Expect(p.faults).To(BeEmpty())
	})
	p.Expect(chromedp.Do(ctx, chromedp.EmulateViewport(1280, 900))).To(Succeed())
	call(p, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	p.Expect(chromedp.Do(ctx, chromedp.Navigate(address))).To(Succeed())
	return p
}

func (p *tab) record(event any) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		p.requests = append(p.requests, event.Request.URL)
	case *runtime.EventExceptionThrown:
		p.faults = append(p.faults, fmt.Sprint(event.ExceptionDetails))
	case *log.EventEntryAdded:
		p.faults = append(p.faults, event.Entry.Text)
	}
}

// takeFaults returns the faults so far, which then do not fail the test.
func (p *tab) takeFaults() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	faults := p.faults
	p.faults = nil
	return faults
}

func call[P, R any](p *tab, command cdp.Command[P, R], parameters P) {
	p.Expect(chromedp.Call(p.ctx, command, parameters)).Error().NotTo(HaveOccurred())
}

func evaluate[T any](p *tab, expression string) T {
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	p.Expect(err).NotTo(HaveOccurred(), expression)
	return value
}

// all returns a property of every element that matches.
func (p *tab) all(selector, property string) []string {
	return evaluate[[]string](p, "[...document.querySelectorAll(`"+selector+"`)].map((node) => String(node."+property+"))")
}

func (p *tab) text(selector string) string {
	return strings.Join(p.all(selector, "textContent"), "\n")
}

func (p *tab) focus(selector string) {
	p.Expect(evaluate[bool](p, "{ const node = document.querySelector(`"+selector+"`); node.focus(); node === document.activeElement }")).To(BeTrue(), selector)
}

// press sends each character as a keyboard does. The package kb has characters for the named keys.
// chromedp.KeyEvent sends a key's text as a later event, so its Enter may also close the dialog that it has just opened.
func (p *tab) press(keys string) {
	for _, char := range keys {
		key := kb.Keys[char]
		event := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key.Key, WindowsVirtualKeyCode: key.Windows, Text: key.Text}
		call(p, input.DispatchKeyEvent, event)
		event.Type = input.DispatchKeyEventTypeKeyUp
		call(p, input.DispatchKeyEvent, event)
	}
}
