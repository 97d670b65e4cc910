package yamlfile

import (
	"strings"
	"unicode/utf8"

	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
)

// Text returns a file's content as UTF-8 with Unix line ends.
func Text(file string, data []byte) (string, error) {
	// A byte order mark also opens a line where files were joined with cat.
	content := strings.NewReplacer("\r\n\uFEFF", "\n", "\n\uFEFF", "\n", "\r\n", "\n", "\r", "\n").Replace(text.Of(data))
	number := 0
	for line := range strings.Lines(content) {
		if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", Position{File: file, Line: number}.Errorf("this line is not UTF-8; save the file as UTF-8")
		}
	}
	return content, nil
}
