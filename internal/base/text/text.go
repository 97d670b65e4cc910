// Package text turns bytes into text.
package text

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader decodes to UTF-8 according to a byte order mark. Without a mark, it passes the bytes through unchanged.
func NewReader(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

// Decode is NewReader for a slice of bytes.
func Decode(data []byte) string {
	decoded, _ := io.ReadAll(NewReader(bytes.NewReader(data))) // what cannot be decoded becomes U+FFFD, and is no error
	return string(decoded)
}

// EncodeLike encodes the content in the encoding that the original's byte order mark names, so that an edited file keeps it.
func EncodeLike(original []byte, content string) ([]byte, error) {
	for _, marked := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)} {
		if mark, err := marked.NewEncoder().Bytes(nil); err == nil && len(mark) > 0 && bytes.HasPrefix(original, mark) {
			return marked.NewEncoder().Bytes([]byte(content))
		}
	}
	return []byte(content), nil
}
