package manifest

import (
	"bytes"
	"fmt"
	"strconv"
	"text/template"
)

// Render reads the objects that a Go template gives for the data. The template can call quote.
func Render[T any](name, text string, data T) ([]Object, error) {
	parsed, err := template.New(name).Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(text)
	if err != nil {
		return nil, fmt.Errorf("parsing %s: %w", name, err)
	}
	var rendered bytes.Buffer
	if err := parsed.Execute(&rendered, data); err != nil {
		return nil, fmt.Errorf("rendering %s: %w", name, err)
	}
	return Read(name, rendered.Bytes())
}
