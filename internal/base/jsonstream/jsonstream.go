// Package jsonstream reads and writes JSON as encoding/json does, but without holding a whole value's text in memory.
package jsonstream

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

func options() json.Options {
	// The old errors take a first pass over the whole value.
	return json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false), jsontext.EscapeForHTML(false))
}

// Write writes a value on one line.
func Write[T any](out io.Writer, value T) error {
	return json.MarshalEncode(jsontext.NewEncoder(out, options()), value)
}

// WriteIndented writes a value for people too. No write ends inside a string.
func WriteIndented[T any](out io.Writer, value T) error {
	return json.MarshalEncode(jsontext.NewEncoder(out, options(), jsontext.WithIndent("  ")), value)
}

// Reader reads a series of values.
type Reader[T any] struct {
	decoder *jsontext.Decoder
}

// NewReader may read ahead of the values that it returns.
func NewReader[T any](source io.Reader) Reader[T] {
	return Reader[T]{jsontext.NewDecoder(source, options())}
}

// Next returns the next value as soon as it is whole.
func (r Reader[T]) Next() (value T, _ error) {
	err := json.UnmarshalDecode(r.decoder, &value)
	return value, err
}
