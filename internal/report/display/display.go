package display

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/vbauerster/mpb/v8"
	"golang.org/x/term"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Display shows a run to a person. On a terminal, results scroll above a live line for each cluster.
// Anywhere else, results are plain lines, and so is progress, which goes to standard error.
type Display struct {
	text          report.Text
	out, progress io.Writer

	mutex sync.Mutex
	// live is nil except on a terminal, while clusters run.
	live *mpb.Progress
}

// Activity shows what one cluster is doing.
type Activity interface {
	Update(progress.Event)
	Close()
}

func New(format Format, artifacts string) *Display {
	out := os.Stdout
	if format == JSON {
		out = os.Stderr
	}
	onTerminal := term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
	d := &Display{out: out, progress: os.Stderr, text: report.Text{Color: onTerminal && os.Getenv("NO_COLOR") == "", Artifacts: artifacts}}
	// A terminal that does not know its size has no room for a live line.
	if width, height, err := term.GetSize(int(out.Fd())); onTerminal && err == nil && width > 0 && height > 0 {
		d.live = mpb.New(mpb.WithOutput(out))
	}
	return d
}

func (d *Display) Silence() {
	d.Close()
	d.out = io.Discard
	d.progress = io.Discard
}

func (d *Display) print(fallback io.Writer, text string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.live != nil {
		if _, err := io.WriteString(d.live, text); err == nil {
			return
		}
	}
	fmt.Fprint(fallback, text)
}

// Write is for lines that go with the results.
func (d *Display) Write(text []byte) (int, error) {
	d.print(d.out, string(text))
	return len(text), nil
}

func (d *Display) Note(text string) {
	d.print(d.progress, report.Printable(text)+"\n")
}

func (d *Display) Result(outcome result.Result) {
	d.print(d.out, d.text.Result(outcome))
}

func (d *Display) Fix(outcome result.Result) {
	d.print(d.out, d.text.Fix(outcome))
}

func (d *Display) Activity(title string) Activity {
	if d.live != nil {
		return newLiveActivity(d.live, title)
	}
	return &plainActivity{display: d, title: title}
}

// Close removes the live lines. Every activity must be closed first.
func (d *Display) Close() {
	if d.live != nil {
		d.live.Wait()
		d.live = nil
	}
}

func (d *Display) Summary(results resultfile.Results, interrupted bool) {
	if interrupted {
		fmt.Fprint(d.out, "\nInterrupted.")
	}
	fmt.Fprintf(d.out, "\nResults are in %s\n%s", report.Printable(filepath.Join(d.text.Artifacts, "results.json")), d.text.Summary(results))
}

// plainActivity prints a line when the task changes.
type plainActivity struct {
	display     *Display
	title, task string
}

func (a *plainActivity) Update(event progress.Event) {
	if event.Task != a.task {
		a.task = event.Task
		a.display.Note(a.title + ": " + event.Task)
	}
}

func (*plainActivity) Close() {}
