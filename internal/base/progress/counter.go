package progress

import (
	"fmt"
	"sync"
	"time"
)

// countInterval is long enough that short work reports nothing, and a log gets few lines.
const countInterval = 3 * time.Second

// Counter reports how far a long piece of work has got. It is safe for concurrent use.
type Counter struct {
	report func(done int)

	mutex    sync.Mutex
	done     int
	reported time.Time
}

// Count returns a counter for a known number of items. The format has a verb for those that are done, and one for the total.
func (f Func) Count(format string, total int) *Counter {
	return &Counter{report: func(done int) { f.Begin(fmt.Sprintf(format, done, total)) }, reported: time.Now()}
}

// CountUp is Count where the total is not known.
func (f Func) CountUp(format string) *Counter {
	return &Counter{report: func(done int) { f.Begin(fmt.Sprintf(format, done)) }, reported: time.Now()}
}

// Add counts one more item as done.
func (c *Counter) Add() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.done++
	if time.Since(c.reported) >= countInterval {
		c.reported = time.Now()
		c.report(c.done)
	}
}
