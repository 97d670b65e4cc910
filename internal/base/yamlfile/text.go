package yamlfile

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\uFEFF"

// Text returns a file's content as UTF-8 with Unix line ends.
func Text(file string, data []byte) (string, error) {
	if endianness, isUTF16 := DetectUTF16(data); isUTF16 {
		decoded, err := unicode.UTF16(endianness, unicode.UseBOM).NewDecoder().Bytes(data)
		if err != nil {
			return "", Position{File: file}.Errorf("cannot be read as UTF-16; save it as UTF-8: %w", err)
		}
		data = decoded
	}
	// A mark also opens a line where files were joined with cat.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	text = strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "\n"+byteOrderMark, "\n")
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			return "", Position{File: file, Line: number}.Errorf("this line is not UTF-8; save the file as UTF-8")
		}
	}
	return text, nil
}

// DetectUTF16 goes by the byte order mark, or else by the zero byte that an ASCII character has in UTF-16.
func DetectUTF16(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
		return unicode.LittleEndian, false
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	default:
		return unicode.LittleEndian, bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || data[0] != 0 && data[1] == 0
	}
}
