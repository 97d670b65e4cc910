package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
)

// JSON writes a value as one indented document. It uses JSON's own escapes for all that Printable would escape, so it is safe to print.
func JSON[T any](out io.Writer, value T) error {
	var encoded, escaped strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	escaped.Grow(encoded.Len())
	for _, char := range strings.NewReplacer("##[", `#\u0023[`, "##vso[", `#\u0023vso[`).Replace(encoded.String()) {
		if isShown(char) {
			escaped.WriteRune(char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(out, escaped.String())
	return err
}
