package dump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	logStart = "==== START logs for container "
	logEnd   = "==== END logs for container "
)

// withoutLogs blanks the containers' logs that kubectl cluster-info dump puts between its lists. It keeps their line breaks, so that
// line numbers stay right.
type withoutLogs struct {
	source *bufio.Reader
	// unread is the rest of the last piece. A piece is a line, or as much of a long line as the buffer holds.
	unread    []byte
	isMidLine bool
	// closing is the text that ends the current log, and nil outside a log. It need not start a line.
	closing []byte
	// tail is the end of the log so far, in which closing may have begun.
	tail  []byte
	fault error
}

func (w *withoutLogs) Read(buffer []byte) (count int, _ error) {
	for count < len(buffer) {
		if len(w.unread) == 0 && w.fault != nil {
			return count, w.fault
		}
		if len(w.unread) == 0 {
			w.readPiece()
		}
		copied := copy(buffer[count:], w.unread)
		w.unread = w.unread[copied:]
		count += copied
	}
	return count, nil
}

func (w *withoutLogs) readPiece() {
	piece, err := w.source.ReadSlice('\n')
	startsLine := !w.isMidLine
	if w.isMidLine = errors.Is(err, bufio.ErrBufferFull); !w.isMidLine {
		w.fault = err
	}
	w.unread = piece
	if container, isStart := bytes.CutPrefix(piece, []byte(logStart)); isStart && startsLine && w.closing == nil {
		w.closing = append([]byte(logEnd), bytes.TrimSpace(container)...)
		w.tail = nil
	}
	if w.closing == nil {
		return
	}
	w.unread = piece[len(bytes.TrimSuffix(piece, []byte("\n"))):]
	w.tail = append(w.tail[max(len(w.tail)-len(w.closing), 0):], piece...)
	if bytes.Contains(w.tail, w.closing) {
		w.closing = nil
	} else if errors.Is(w.fault, io.EOF) {
		w.fault = io.ErrUnexpectedEOF
	}
}
