package triage

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
)

// line is one line of the input, without its colours and margins.
type line struct {
	number int
	text   string
	// width is how many characters it had on the screen, up to the last of its text.
	width int
	// before is what lies between it and the line above.
	before gap
}

const (
	readBytes = 64 << 10
	// fullRead is the least that one read returns, after decoding, from a source that has more data waiting.
	fullRead = 1 << 10
	// pieceBytes is the most that is taken of a line at a time.
	pieceBytes = 8 << 10
)

// lineReader reads lines of any length, in any encoding and with any line endings.
type lineReader struct {
	source  *shortReadDetector
	text    *bufio.Reader
	cleaner cleaner
	number  int
	// isInside is set between the pieces of a long line. afterCR is set after a carriage return, where a line feed ends no new line.
	isInside, afterCR bool
}

// shortReadDetector records whether the last read returned little, which means that a live source has nothing more yet.
type shortReadDetector struct {
	io.Reader
	wasShort bool
}

func (r *shortReadDetector) Read(buffer []byte) (int, error) {
	count, err := r.Reader.Read(buffer)
	r.wasShort = count < min(len(buffer), fullRead)
	return count, err
}

func newLineReader(source io.Reader) *lineReader {
	detector := &shortReadDetector{Reader: text.NewReader(source)}
	return &lineReader{source: detector, text: bufio.NewReaderSize(detector, readBytes)}
}

// isIdle reports whether the next line may be long in coming.
func (r *lineReader) isIdle() bool {
	return r.source.wasShort && r.text.Buffered() == 0
}

func (r *lineReader) next() (line, error) {
	raw, isWhole, err := r.piece()
	if err != nil {
		return line{}, err
	}
	var cleaned line
	if r.isInside {
		cleaned = line{text: plainCharacters(withoutColour(raw))}
	} else {
		r.number++
		cleaned = r.cleaner.clean(raw, isWhole)
	}
	cleaned.number = r.number
	r.isInside = !isWhole
	return cleaned, nil
}

func (r *lineReader) piece() (text string, isWhole bool, err error) {
	var piece []byte
	for {
		if _, err := r.text.Peek(1); err != nil {
			if len(piece) > 0 && errors.Is(err, io.EOF) {
				err = nil
			}
			return string(piece), true, err
		}
		buffered, _ := r.text.Peek(min(r.text.Buffered(), pieceBytes))
		if r.afterCR && string(buffered) == "\r" {
			buffered, _ = r.text.Peek(2)
		}
		end := bytes.IndexAny(buffered, "\r\n")
		switch wasAfterCR := r.afterCR; {
		// A file that went through two conversions has two carriage returns before each line feed.
		case end == 0 && wasAfterCR && (buffered[0] == '\n' || bytes.HasPrefix(buffered, []byte("\r\n"))):
			r.afterCR = buffered[0] == '\r'
			_, _ = r.text.Discard(1)
			continue
		case end >= 0:
			piece = append(piece, buffered[:end]...)
			r.afterCR = buffered[end] == '\r'
			_, _ = r.text.Discard(end + 1)
			return string(piece), true, nil
		}
		// End a piece at a space if possible, so that it does not end inside a character or a colour code.
		isLast := len(piece)+len(buffered) >= pieceBytes
		if space := bytes.LastIndexByte(buffered, ' '); isLast && space >= 0 {
			buffered = buffered[:space+1]
		}
		piece = append(piece, buffered...)
		r.afterCR = false
		_, _ = r.text.Discard(len(buffered))
		if isLast {
			return string(piece), false, nil
		}
	}
}
