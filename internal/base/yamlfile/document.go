package yamlfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
)

// Document is one non-empty document of a file.
type Document struct {
	Node
	text string
}

// chunk is the text of one document, and the number of lines before it.
type chunk struct {
	text   string
	offset int
}

// Documents parses a file of YAML documents or JSON values.
func Documents(file string, data []byte) ([]Document, error) {
	return parse(builder{file: file}, data)
}

// DocumentsWithRepeats is like Documents, but allows a key to be repeated. Each occurrence becomes a field.
func DocumentsWithRepeats(file string, data []byte) ([]Document, error) {
	return parse(builder{file: file, allowRepeats: true}, data)
}

// EachDocument is Documents for a large file, whose parsed documents would not all fit in memory. It stops at the first error.
func EachDocument(file string, data []byte, visit func(Document) error) error {
	return parseEach(builder{file: file}, data, visit)
}

func parse(builder builder, data []byte) (documents []Document, _ error) {
	err := parseEach(builder, data, func(document Document) error {
		documents = append(documents, document)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return documents, nil
}

func parseEach(builder builder, data []byte, visit func(Document) error) error {
	text, err := Text(builder.file, data)
	if err != nil {
		return err
	}
	if err := checkEntries(Position{File: builder.file}, text, limit.FileEntries, "file"); err != nil {
		return err
	}
	builder.sizeCheck = &sizeCheck{}
	chunks, isJSON := splitJSON(text)
	if !isJSON {
		chunks = splitYAML(text)
	}
	for _, chunk := range chunks {
		root, err := chunk.parse(builder)
		if err == nil && root.IsSet() {
			err = visit(Document{Node: root, text: chunk.text})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// JSON converts the document as kubectl does, by the rules of YAML 1.1: 0644 is octal, and yes is true.
func (d Document) JSON() ([]byte, error) {
	if json.Valid([]byte(d.text)) {
		return []byte(d.text), nil
	}
	converted, err := kubeyaml.YAMLToJSON([]byte(d.text))
	return converted, d.Wrap(err)
}

func splitJSON(text string) (chunks []chunk, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	lines := 0
	counted := 0
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return chunks, errors.Is(err, io.EOF)
		}
		start := int(decoder.InputOffset()) - len(value)
		lines += strings.Count(text[counted:start], "\n")
		counted = start
		chunks = append(chunks, chunk{text: jsonAsYAML(string(value)), offset: lines})
	}
}

var jsonEscapePattern = regexp.MustCompile(`\\u[dD][89abAB]\w\w\\u\w{4}|\\.`)

// jsonAsYAML rewrites what is valid JSON and not valid YAML: tabs between tokens, "\/", and escaped surrogate pairs.
func jsonAsYAML(value string) string {
	return jsonEscapePattern.ReplaceAllStringFunc(strings.ReplaceAll(value, "\t", " "), func(escape string) string {
		var char string
		if (escape == `\/` || len(escape) > 2) && json.Unmarshal([]byte(`"`+escape+`"`), &char) == nil {
			return char
		}
		return escape
	})
}

var markerPattern = regexp.MustCompile(`^(?:---|\.\.\.)(?:\s|$)`)

func splitYAML(text string) []chunk {
	var chunks []chunk
	var current strings.Builder
	offset := 0
	for number, line := range strings.SplitAfter(text, "\n") {
		switch {
		case markerPattern.MatchString(line):
			chunks = append(chunks, chunk{text: current.String(), offset: offset})
			current.Reset()
			offset = number
			line = strings.TrimLeft(line[3:], " \t")
		case strings.HasPrefix(line, "%YAML "):
			line = "\n"
		}
		current.WriteString(line)
	}
	return append(chunks, chunk{text: current.String(), offset: offset})
}

func (c chunk) parse(builder builder) (Node, error) {
	if err := checkEntries(Position{File: builder.file, Line: c.offset + 1}, c.text, limit.DocumentEntries, "document"); err != nil {
		return Node{}, err
	}
	decoder := yaml.NewDecoder(strings.NewReader(c.text))
	var document, rest yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return Node{}, nil
	}
	// The parser stops where the root value ends. Without a second call, text that is indented less would be dropped silently.
	if err == nil {
		if err = decoder.Decode(&rest); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if err != nil {
		return Node{}, c.explain(builder.file, err)
	}
	builder.offset = c.offset
	builder.built = map[*yaml.Node]*Node{}
	builder.sizeCheck.anchored = map[*yaml.Node]size{}
	if _, err := builder.sizeCheck.measure(document.Content[0], 0, builder.position); err != nil {
		return Node{}, err
	}
	return builder.build(document.Content[0])
}

// PartToJSON converts one value that was cut from a file at a position, as Document.JSON does. It returns nil if the text has no value.
func PartToJSON(at Position, text string) ([]byte, error) {
	if err := checkEntries(at, text, limit.DocumentEntries, "document"); err != nil {
		return nil, err
	}
	// Only an alias can make the value larger than its text, and kubectl writes none.
	part := chunk{text: text, offset: at.Line - 1}
	if anchorPattern.MatchString(text) {
		if _, err := part.parse(builder{file: at.File, sizeCheck: &sizeCheck{}}); err != nil {
			return nil, err
		}
	}
	converted, err := kubeyaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		_, explained := part.parse(builder{file: at.File, sizeCheck: &sizeCheck{}})
		return nil, cmp.Or(explained, at.Errorf("%s", Unquoted(err.Error())))
	}
	if string(converted) == "null" {
		return nil, nil
	}
	return converted, nil
}

var anchorPattern = regexp.MustCompile(`&[\w-]`)
