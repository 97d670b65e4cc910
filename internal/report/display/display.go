// Package display shows a run's progress and results while it runs.
package display

import (
	"errors"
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

// New returns a display on standard output, or on standard error if the format is JSON. artifacts is the folder to name in paths.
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

// Silence discards all further output.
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

// Write prints text among the results.
func (d *Display) Write(text []byte) (int, error) {
	d.print(d.out, string(text))
	return len(text), nil
}

// Note prints a line of progress.
func (d *Display) Note(text string) {
	d.print(d.progress, report.Printable(text)+"\n")
}

// Result prints a case's result.
func (d *Display) Result(outcome result.Result) {
	d.print(d.out, d.text.Result(outcome))
}

// Fix prints the fix that was tried for a case.
func (d *Display) Fix(outcome result.Result) {
	d.print(d.out, d.text.Fix(outcome))
}

// Activity starts to show one cluster's progress.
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

// Summary prints the totals. Call it after Close.
func (d *Display) Summary(results resultfile.Results, interrupted bool) {
	if interrupted {
		fmt.Fprint(d.out, "\nInterrupted.")
	}
	fmt.Fprintf(d.out, "\nResults are in %s\n%s", report.Printable(filepath.Join(d.text.Artifacts, resultfile.Name)), d.text.Summary(results))
}

// Impact prints the answer of the command impact. Call it after Close.
func (d *Display) Impact(results resultfile.Results, proposal report.Proposal) {
	fmt.Fprint(d.out, d.text.Impact(results, proposal))
}

// Next prints what to run next, unless that is empty. Call it last.
func (d *Display) Next(step string) {
	if step != "" {
		fmt.Fprintf(d.out, "Next: %s\n", report.Printable(step))
	}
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

// Format is the value of --output.
type Format string

// The output formats.
const (
	Text Format = "text"
	JSON Format = "json"
)

func (f *Format) String() string { return string(*f) }

// Type names the flag's values in the help.
func (*Format) Type() string { return "text|json" }

// Set parses the flag's value.
func (f *Format) Set(value string) error {
	*f = Format(value)
	if *f != Text && *f != JSON {
		return errors.New("use text or json")
	}
	return nil
}
