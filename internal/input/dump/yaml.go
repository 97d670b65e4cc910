package dump

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

var (
	markerPattern = regexp.MustCompile(`^(?:---|\.\.\.)(?:\s|$)`)
	itemsPattern  = regexp.MustCompile(`^items: *(?:#.*)?$`)
)

// yamlStream cuts a list into its items by their indentation, and parses each alone. No YAML parser can stop inside a document.
type yamlStream struct {
	to    Receiver
	items *list
	// rest has the document's lines but for those of its items, and current those of the item that is being read.
	rest, current block
	isInItems     bool
	// dashColumn is where the items' dashes stand, or -1 before the first.
	dashColumn int
}

// block is some lines of a file.
type block struct {
	at   yamlfile.Position
	text []byte
}

func (b *block) add(line []byte, at yamlfile.Position) error {
	if len(b.text) == 0 {
		b.at = at
	}
	if b.text = append(append(b.text, line...), '\n'); len(b.text) > limit.FileBytes {
		return b.at.Wrap(objectTooLarge())
	}
	return nil
}

// take empties the block, and returns its JSON. That is nil for a block with only comments.
func (b *block) take() (item, error) {
	content, err := yamlfile.PartToJSON(b.at, string(b.text))
	b.text = b.text[:0]
	return item{content: content, at: b.at}, err
}

func readYAML(file string, source io.Reader, to Receiver) error {
	s := &yamlStream{to: to, items: &list{to: to}}
	lines := bufio.NewScanner(source)
	lines.Buffer(nil, limit.FileBytes)
	at := yamlfile.Position{File: file}
	for lines.Scan() {
		at.Line++
		if err := s.readLine(lines.Bytes(), at); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return at.Wrap(objectTooLarge())
	case errors.Is(err, io.ErrUnexpectedEOF):
		return at.Errorf(cutOff)
	case err != nil:
		return at.Wrap(err)
	}
	return s.endDocument()
}

func (s *yamlStream) readLine(line []byte, at yamlfile.Position) error {
	content := bytes.TrimLeft(line, " ")
	column := len(line) - len(content)
	isBlank := len(bytes.TrimSpace(content)) == 0 || content[0] == '#'
	isDash := bytes.HasPrefix(content, []byte("- ")) || string(content) == "-"
	switch {
	case column == 0 && markerPattern.Match(line):
		return s.endDocument()
	case column == 0 && itemsPattern.Match(line):
		s.isInItems = true
		s.items.hasItems = true
		s.dashColumn = -1
		return s.rest.add([]byte("items: []"), at)
	case !s.isInItems, isBlank && len(s.current.text) == 0:
		return s.rest.add(line, at)
	case isDash && (s.dashColumn < 0 || column == s.dashColumn):
		s.dashColumn = column
		if err := s.endItem(); err != nil {
			return err
		}
		return s.current.add([]byte(strings.Replace(string(line), "-", " ", 1)), at)
	case isBlank, s.dashColumn >= 0 && column > s.dashColumn:
		return s.current.add(line, at)
	default:
		s.isInItems = false
		return errors.Join(s.endItem(), s.rest.add(line, at))
	}
}

func (s *yamlStream) endItem() error {
	if len(s.current.text) == 0 {
		return nil
	}
	one, err := s.current.take()
	if err != nil {
		return err
	}
	return s.items.add(one)
}

func (s *yamlStream) endDocument() error {
	if err := s.endItem(); err != nil {
		return err
	}
	items := s.items
	s.items = &list{to: s.to}
	s.isInItems = false
	rest, err := s.rest.take()
	if err != nil || rest.content == nil {
		return err
	}
	// A list in flow style has not been cut.
	var uncut struct{ Items []json.RawMessage }
	_ = json.Unmarshal(rest.content, &uncut) // finish reports a document of another shape
	for _, content := range uncut.Items {
		if err := items.add(item{content: content, at: rest.at}); err != nil {
			return err
		}
	}
	return items.finish(rest)
}
