package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// jsonStream reads a series of objects and lists, one item at a time.
type jsonStream struct {
	*json.Decoder
	file   string
	lines  *lineCounter
	object *bounded
}

func readJSON(file string, source io.Reader, to Receiver) error {
	s := jsonStream{file: file, lines: &lineCounter{Reader: source}}
	s.object = &bounded{Reader: s.lines, left: limit.FileBytes, exceeded: objectTooLarge()}
	s.Decoder = json.NewDecoder(s.object)
	for {
		s.object.left = limit.FileBytes
		token, err := s.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil || token != json.Delim('{'):
			return s.explain(err)
		}
		if err := s.readDocument(&list{to: to}); err != nil {
			return err
		}
	}
}

func (s jsonStream) readDocument(items *list) error {
	at := s.position()
	fields := map[string]json.RawMessage{}
	rest := func() item {
		content, _ := json.Marshal(fields) // each was read as JSON
		return item{content: content, at: at}
	}
	for s.More() {
		token, err := s.Token()
		key, _ := token.(string)
		var value json.RawMessage
		if err == nil && key != "items" {
			err = s.Decode(&value)
		}
		if err != nil {
			return s.explain(err)
		}
		if key != "items" {
			fields[key] = value
			continue
		}
		header, err := rest().decode()
		if err == nil {
			items.learnKind(header)
			err = s.readItems(items)
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.Token(); err != nil {
		return s.explain(err)
	}
	return items.finish(rest())
}

func (s jsonStream) readItems(items *list) error {
	items.hasItems = true
	switch token, err := s.Token(); {
	case err == nil && token == nil:
		return nil
	case err != nil || token != json.Delim('['):
		return s.explain(err)
	}
	for s.More() {
		s.object.left = limit.FileBytes
		var content json.RawMessage
		if err := s.Decode(&content); err != nil {
			return s.explain(err)
		}
		at := s.position()
		at.Line -= bytes.Count(content, []byte("\n"))
		if err := items.add(item{content: content, at: at}); err != nil {
			return err
		}
	}
	if _, err := s.Token(); err != nil {
		return s.explain(err)
	}
	return nil
}

// position is where the decoder has got to, which is before what it has buffered.
func (s jsonStream) position() yamlfile.Position {
	buffered := &lineCounter{Reader: s.Buffered()}
	_, _ = io.Copy(io.Discard, buffered) // both ends are in memory
	return yamlfile.Position{File: s.file, Line: 1 + s.lines.count - buffered.count}
}

// explain words a fault in the stream. A nil one means that valid JSON stands where it does not belong.
func (s jsonStream) explain(err error) error {
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return s.position().Errorf(cutOff)
	case err == nil, isSyntax:
		return s.position().Errorf("from here on this is not the JSON of Kubernetes objects; give only what kubectl writes to standard output")
	default:
		return s.position().Wrap(err)
	}
}

type lineCounter struct {
	io.Reader
	count int
}

func (l *lineCounter) Read(buffer []byte) (int, error) {
	count, err := l.Reader.Read(buffer)
	l.count += bytes.Count(buffer[:count], []byte("\n"))
	return count, err
}
