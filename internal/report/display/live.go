package display

import (
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

const barWidth = 30

// liveActivity is a line with a spinner, which gains a bar during a download.
type liveActivity struct {
	line  *mpb.Bar
	event atomic.Pointer[progress.Event]
}

func newLiveActivity(live *mpb.Progress, title string) *liveActivity {
	a := &liveActivity{}
	a.Update(progress.Event{Task: "starting"})
	bar := mpb.BarStyle().Build()
	// A container that has lost its terminal refuses new lines; the run goes on without them.
	a.line, _ = live.Add(0,
		mpb.BarFillerFunc(func(out io.Writer, statistics decor.Statistics) error {
			event := a.event.Load()
			if event.Total == 0 {
				return nil
			}
			statistics.Current = event.Done
			statistics.Total = event.Total
			statistics.RequestedWidth = barWidth
			return bar.Fill(out, statistics)
		}),
		mpb.PrependDecorators(decor.Spinner(nil), decor.Any(func(decor.Statistics) string {
			task, _, _ := strings.Cut(a.event.Load().Task, "\n")
			return " " + title + ": " + report.Printable(task)
		})),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
			if event := a.event.Load(); event.Done > 0 {
				return fmt.Sprintf("% .0f", decor.SizeB1024(event.Done))
			}
			return ""
		})),
	)
	return a
}

func (a *liveActivity) Update(event progress.Event) {
	a.event.Store(&event)
}

func (a *liveActivity) Close() {
	if a.line != nil {
		a.line.Abort(true)
	}
}
