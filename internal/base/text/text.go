// Package text turns bytes into text.
package text

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader takes the encoding from a byte order mark, and passes the bytes on as they are where there is none.
func NewReader(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

// Of is NewReader for bytes that are all there.
func Of(data []byte) string {
	decoded, _ := io.ReadAll(NewReader(bytes.NewReader(data))) // what cannot be decoded becomes U+FFFD, and is no error
	return string(decoded)
}

// Like encodes a text in the way that another's byte order mark names, so that a file is written back as it was saved.
func Like(original []byte, content string) ([]byte, error) {
	for _, marked := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)} {
		if mark, err := marked.NewEncoder().Bytes(nil); err == nil && len(mark) > 0 && bytes.HasPrefix(original, mark) {
			return marked.NewEncoder().Bytes([]byte(content))
		}
	}
	return []byte(content), nil
}
