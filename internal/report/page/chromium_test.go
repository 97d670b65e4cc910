package page

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// browserBound ends a browser that hangs.
const browserBound = 3 * time.Minute

// object is the parameters of a command of the DevTools protocol.
type object map[string]any

// chromium speaks the DevTools protocol over a pair of pipes, so it needs no port.
type chromium struct {
	commands *os.File
	replies  *bufio.Reader
	lastID   int
}

type message struct {
	ID        int
	SessionID string
	Method    string
	Params    json.RawMessage
	Result    json.RawMessage
	Error     json.RawMessage
}

func startChromium(t *testing.T) *chromium {
	t.Helper()
	g := NewWithT(t)
	program, err := exec.LookPath(cmp.Or(os.Getenv("GAUNTLET_CHROMIUM"), "chromium"))
	if err != nil {
		testenv.Lacking(t, "no Chromium; set GAUNTLET_CHROMIUM to what hack/chromium prints: "+err.Error())
	}
	arguments := []string{
		program, "--headless", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(), "--disable-gpu", "--no-first-run",
		// No name and no address resolves, so only files can be reached.
		"--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
	}
	if os.Geteuid() == 0 {
		// Chromium's own sandbox does not start as root.
		arguments = append(arguments, "--no-sandbox")
	}
	if exec.Command("unshare", "--net", "true").Run() == nil {
		arguments = append([]string{"unshare", "--net"}, arguments...)
	}

	theirCommands, commands, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	replies, theirReplies, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), browserBound)
	var log strings.Builder
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.ExtraFiles = []*os.File{theirCommands, theirReplies}
	command.Stderr = &log
	command.WaitDelay = 10 * time.Second
	g.Expect(command.Start()).To(Succeed())
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		// Chromium exits at the end of its commands.
		commands.Close()
		if err := command.Wait(); t.Failed() {
			t.Logf("Chromium ended with %v:\n%s", err, log.String())
		}
		replies.Close()
		cancel()
	})
	return &chromium{commands: commands, replies: bufio.NewReader(replies)}
}

// tab is one page, with what it has asked for and complained of.
type tab struct {
	*WithT
	browser  *chromium
	session  string
	loaded   bool
	requests []string
	faults   []string
}

// open fails the test if, by its end, the page has asked for anything but itself or logged a fault.
func (c *chromium) open(t *testing.T, address string) *tab {
	t.Helper()
	p := &tab{WithT: NewWithT(t), browser: c}
	var opened struct{ TargetID, SessionID string }
	p.Expect(json.Unmarshal(p.call("Target.createTarget", object{"url": "about:blank"}), &opened)).To(Succeed())
	p.Expect(json.Unmarshal(p.call("Target.attachToTarget", object{"targetId": opened.TargetID, "flatten": true}), &opened)).To(Succeed())
	p.session = opened.SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		p.call(domain+".enable", object{})
	}
	p.call("Emulation.setDeviceMetricsOverride", object{"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": false})
	p.call("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	p.loaded = false
	p.call("Page.navigate", object{"url": address})
	for !p.loaded {
		p.receive()
	}
	t.Cleanup(func() {
		p.call("Page.close", object{})
		file, _, _ := strings.Cut(address, "#")
		p.Expect(p.requests).To(HaveExactElements(file))
		p.Expect(p.faults).To(BeEmpty())
	})
	return p
}

func (p *tab) call(method string, parameters object) json.RawMessage {
	p.browser.lastID++
	command := object{"id": p.browser.lastID, "method": method, "params": parameters}
	if p.session != "" {
		command["sessionId"] = p.session
	}
	encoded, err := json.Marshal(command)
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(p.browser.commands.Write(append(encoded, 0))).Error().NotTo(HaveOccurred())
	for {
		if reply := p.receive(); reply.ID == p.browser.lastID {
			p.Expect(string(reply.Error)).To(BeEmpty(), method)
			return reply.Result
		}
	}
}

func (p *tab) receive() message {
	encoded, err := p.browser.replies.ReadBytes(0)
	p.Expect(err).NotTo(HaveOccurred())
	var received message
	p.Expect(json.Unmarshal(encoded[:len(encoded)-1], &received)).To(Succeed())
	if received.SessionID != p.session {
		return received
	}
	switch received.Method {
	case "Page.loadEventFired":
		p.loaded = true
	case "Network.requestWillBeSent":
		var event struct{ Request struct{ URL string } }
		p.Expect(json.Unmarshal(received.Params, &event)).To(Succeed())
		p.requests = append(p.requests, event.Request.URL)
	case "Runtime.exceptionThrown", "Log.entryAdded":
		p.faults = append(p.faults, string(received.Params))
	}
	return received
}

func evaluate[T any](p *tab, expression string) T {
	var reply struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}
	encoded := p.call("Runtime.evaluate", object{"expression": expression, "returnByValue": true, "awaitPromise": true})
	p.Expect(json.Unmarshal(encoded, &reply)).To(Succeed())
	p.Expect(string(reply.ExceptionDetails)).To(BeEmpty(), expression)
	return reply.Result.Value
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

// press sends keys as a keyboard does: each is a name or one character.
func (p *tab) press(keys ...string) {
	codes := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
	for _, key := range keys {
		text := map[string]string{"Enter": "\r"}[key]
		if len(key) == 1 {
			text = key
		}
		p.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": key, "windowsVirtualKeyCode": codes[key], "text": text})
		p.call("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key, "windowsVirtualKeyCode": codes[key]})
	}
}

func (p *tab) write(text string) {
	p.press(strings.Split(text, "")...)
}
