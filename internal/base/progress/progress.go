// Package progress reports the progress of slow work to the display.
package progress

// Event says what is being done now.
type Event struct {
	Task string `json:"task"`
	// Done and Total count bytes. Total is 0 for work that cannot be measured.
	Done  int64 `json:"done,omitempty"`
	Total int64 `json:"total,omitempty"`
}

// Func receives events, from any goroutine. A nil Func drops them.
type Func func(Event)

// Report sends an event.
func (f Func) Report(event Event) {
	if f != nil {
		f(event)
	}
}

// Begin announces a task that cannot be measured.
func (f Func) Begin(task string) {
	f.Report(Event{Task: task})
}
