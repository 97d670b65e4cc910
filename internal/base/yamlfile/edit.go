package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
)

// Place is a value in a file: the document with a name, and the way down from there.
type Place struct {
	Name string
	// Path has keys, and for a list the name of an item or else its index. Only the last may be absent.
	Path []string
}

// Edit changes one value. It rewrites only the lines of that value's key, and keeps every comment. Whatever shares a part of the
// value through an alias keeps what it had.
func Edit(file string, data []byte, place Place, change func(*yaml.Node) error) ([]byte, error) {
	content, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	e := &editor{place: place, lines: strings.Split(content, "\n")}
	if err = e.unshare(); err == nil {
		err = e.rewrite(change)
	}
	if err != nil {
		return nil, Position{File: file}.Wrap(err)
	}
	return encodedLike(data, strings.Join(e.lines, "\n"))
}

// encodedLike is the reverse of Text: it gives the edited text the byte order mark and the line ends that the file had.
func encodedLike(original []byte, edited string) ([]byte, error) {
	if strings.Contains(text.Of(original), "\r\n") {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	return text.Like(original, edited)
}

type editor struct {
	place Place
	lines []string
}

// way returns the nodes from the document's root to the value, or to the first alias, or to the mapping that lacks the value.
func (e *editor) way() ([]*yaml.Node, error) {
	for decoder := yaml.NewDecoder(strings.NewReader(strings.Join(e.lines, "\n"))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return nil, fmt.Errorf("cannot find %s again: %w", e.place.Name, err)
		}
		if root := document.Content[0]; nameOf(root) == e.place.Name {
			return follow(root, e.place.Path), nil
		}
	}
}

func nameOf(node *yaml.Node) string {
	var named struct{ Name string }
	_ = node.Decode(&named) // what is no mapping has no name
	return named.Name
}

func follow(root *yaml.Node, path []string) []*yaml.Node {
	way := []*yaml.Node{root}
	for _, key := range path {
		node := way[len(way)-1]
		next := Lookup(node, key)
		if node.Kind == yaml.SequenceNode {
			index := slices.IndexFunc(node.Content, func(item *yaml.Node) bool { return nameOf(item) == key })
			if number, err := strconv.Atoi(key); index < 0 && err == nil {
				index = number
			}
			if index >= 0 && index < len(node.Content) {
				next = node.Content[index]
			}
		}
		if next == nil {
			break
		}
		way = append(way, next)
	}
	return way
}

// unshare writes out every alias that is in the value or on the way to it, and every alias of those.
func (e *editor) unshare() error {
	for {
		way, err := e.way()
		if err != nil {
			return err
		}
		involved := map[*yaml.Node]bool{}
		last := way[len(way)-1]
		for _, node := range way {
			involved[node] = true
		}
		if len(way) > len(e.place.Path) {
			walk(last, func(node *yaml.Node) { involved[node] = true })
		}
		var alias *yaml.Node
		walk(way[0], func(node *yaml.Node) {
			if node.Kind == yaml.AliasNode && (involved[node] || involved[node.Alias]) {
				alias = node
			}
		})
		if alias == nil {
			return nil
		}
		text, err := onOneLine(alias.Alias)
		if err != nil {
			return err
		}
		line := []rune(e.lines[alias.Line-1])
		e.lines[alias.Line-1] = string(line[:alias.Column-1]) + text + string(line[alias.Column+len([]rune(alias.Value)):])
	}
}

func onOneLine(node *yaml.Node) (string, error) {
	text, err := Encode(writtenOut(node))
	return strings.TrimSpace(string(text)), err
}

// writtenOut returns a copy in flow style, with no anchor, alias or comment.
func writtenOut(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return writtenOut(node.Alias)
	}
	copied := &yaml.Node{Kind: node.Kind, Value: node.Value, Style: yaml.FlowStyle}
	if node.Kind == yaml.ScalarNode {
		copied.Style = 0
		if node.Style != 0 || strings.ContainsAny(node.Value, "\n,[]{}") {
			copied.Style = yaml.DoubleQuotedStyle
		}
	}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, writtenOut(child))
	}
	return copied
}

// rewrite encodes again the innermost key on the way that has lines of its own.
func (e *editor) rewrite(change func(*yaml.Node) error) error {
	way, err := e.way()
	if err != nil {
		return err
	}
	path := e.place.Path
	isBlock := func(node *yaml.Node) bool { return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle == 0 }
	if len(way) < len(path) || !isBlock(way[0]) {
		return errors.New("this is JSON, or has its cases through a merge key; write the expectation by hand")
	}
	if owner := way[len(path)-1]; len(way) == len(path) && isBlock(owner) {
		return errors.Join(e.addKey(owner), e.rewrite(change))
	}
	depth := len(path) - 1
	for !isBlock(way[depth]) {
		depth--
	}
	key := way[depth].Content[indexOf(way[depth], path[depth])]
	// So has an item in flow style, in a list that is a block.
	if depth+2 < len(path) && way[depth+1].Style&yaml.FlowStyle == 0 {
		depth += 2
		key = way[depth]
	}
	first := key.Line - 1
	end := e.endOf(key)
	indent := key.Column - 1
	lines, err := changeBlock(e.lines[first:end], indent, path[depth:], change)
	e.lines = slices.Replace(e.lines, first, end, lines...)
	return err
}

// addKey gives a mapping the last key of the path, with what the mapping had for it through a merge key.
func (e *editor) addKey(owner *yaml.Node) error {
	name := e.place.Path[len(e.place.Path)-1]
	value := "{}"
	var inherited map[string]yaml.Node
	err := owner.Decode(&inherited)
	if node, isInherited := inherited[name]; isInherited && err == nil {
		value, err = onOneLine(&node)
	}
	last := owner.Content[len(owner.Content)-2]
	e.lines = slices.Insert(e.lines, e.endOf(last), strings.Repeat(" ", last.Column-1)+name+": "+value)
	return err
}

// endOf returns the index of the line after a key's value.
func (e *editor) endOf(key *yaml.Node) int {
	end := key.Line
	for i := key.Line; i < len(e.lines); i++ {
		text := strings.TrimLeft(e.lines[i], " ")
		switch indent := len(e.lines[i]) - len(text); {
		case strings.TrimSpace(text) == "", text[0] == '#':
		case indent >= key.Column, indent == key.Column-1 && (text == "-" || strings.HasPrefix(text, "- ") || text[0] == '}' || text[0] == ']'):
			end = i + 1
		default:
			return end
		}
	}
	return end
}

// changeBlock is given the lines of one key, and the path from that key on.
func changeBlock(lines []string, indent int, path []string, change func(*yaml.Node) error) ([]string, error) {
	margin := string([]rune(lines[0])[:indent])
	dedented := []string{string([]rune(lines[0])[indent:])}
	for _, line := range lines[1:] {
		dedented = append(dedented, line[min(indent, len(line)-len(strings.TrimLeft(line, " "))):])
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(strings.Join(dedented, "\n")+"\n"), &document); err != nil {
		return lines, err
	}
	var comments []string
	walk(&document, func(node *yaml.Node) {
		comments = append(comments, strings.Split(node.HeadComment+"\n"+node.LineComment+"\n"+node.FootComment, "\n")...)
		// The library would write the tag out.
		if node.Tag == "!!merge" {
			node.Tag = ""
		}
	})
	way := follow(document.Content[0], path)
	if len(way) == len(path) {
		way = append(way, &yaml.Node{Kind: yaml.MappingNode})
		Put(way[len(path)-1], path[len(path)-1], way[len(path)])
	}
	if err := change(way[len(path)]); err != nil {
		return lines, err
	}
	// The comment beside a value that is now a block goes beside its key.
	walk(&document, func(node *yaml.Node) {
		for i := 1; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if key, value := node.Content[i-1], node.Content[i]; len(value.Content) > 0 && value.Style == 0 && key.LineComment == "" {
				key.LineComment = value.LineComment
				value.LineComment = ""
			}
		}
	})
	text, err := Encode(&document)
	return withComments(string(text), comments, margin), err
}

// withComments indents a block, and puts above it the comments that went with what it no longer has.
func withComments(block string, comments []string, margin string) (lines []string) {
	indent := strings.Repeat(" ", len([]rune(margin)))
	for _, comment := range comments {
		if !strings.Contains(block, comment+"\n") {
			lines = append(lines, indent+comment)
		}
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(block, "\n"), "\n") {
		lines = append(lines, strings.TrimRight(margin+line, " "))
		margin = indent
	}
	return lines
}
