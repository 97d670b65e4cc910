package report

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gauntlet-e2e/gauntlet/internal/base/jsonstream"
)

// JSON writes a value as one indented document. It uses JSON's own escapes for all that Printable would escape, so it is safe to print.
func JSON[T any](out io.Writer, value T) error {
	return jsonstream.WriteIndented(&jsonEscaper{out: out}, value)
}

// jsonEscaper needs each string in a single write.
type jsonEscaper struct {
	out     io.Writer
	escaped []byte
}

func (e *jsonEscaper) Write(encoded []byte) (int, error) {
	e.escaped = e.escaped[:0]
	for i, char := range string(encoded) {
		isCommand := i > 0 && encoded[i-1] == '#' && (bytes.HasPrefix(encoded[i:], []byte("#[")) || bytes.HasPrefix(encoded[i:], []byte("#vso[")))
		if (char >= ' ' && char <= '~' || isShown(char)) && !isCommand {
			e.escaped = utf8.AppendRune(e.escaped, char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			e.escaped = fmt.Appendf(e.escaped, `\u%04x`, unit)
		}
	}
	_, err := e.out.Write(e.escaped)
	return len(encoded), err
}
