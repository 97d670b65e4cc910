package yamlfile

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
)

// ErrBinary is wrapped by the error for a file with a zero byte. Such a file may hold anything, so callers must not skip it.
var ErrBinary = errors.New("this line is not UTF-8; save the file as UTF-8")

// Text returns a file's content as UTF-8 with Unix line ends.
func Text(file string, data []byte) (string, error) {
	// Files that were joined with cat have a byte order mark at the start of a later line too.
	content := strings.NewReplacer("\r\n\uFEFF", "\n", "\n\uFEFF", "\n", "\r\n", "\n", "\r", "\n").Replace(text.Decode(data))
	if before, _, isBinary := strings.Cut(content, "\x00"); isBinary {
		return "", Position{File: file, Line: strings.Count(before, "\n") + 1}.Wrap(ErrBinary)
	}
	number := 0
	for line := range strings.Lines(content) {
		number++
		if !utf8.ValidString(line) {
			return "", Position{File: file, Line: number}.Errorf("this line is not UTF-8; save the file as UTF-8")
		}
	}
	return content, nil
}
