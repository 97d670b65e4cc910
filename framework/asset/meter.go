package asset

import (
	"io"
	"time"

	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
)

const meterInterval = 100 * time.Millisecond

// meter reports how much of a transfer has been read.
type meter struct {
	reader   io.Reader
	report   progress.Func
	event    progress.Event
	reported time.Time
}

func (m *meter) Read(buffer []byte) (int, error) {
	count, err := m.reader.Read(buffer)
	m.event.Done += int64(count)
	if err != nil || time.Since(m.reported) >= meterInterval {
		m.reported = time.Now()
		m.report.Report(m.event)
	}
	return count, err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) {
	return f(buffer)
}
