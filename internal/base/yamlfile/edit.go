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

// Place locates a value in a file: the document whose name key is Name, and the path from its root.
type Place struct {
	Name string
	// Line, if set, takes the place of Name. It is where the root starts, which may be an item of a list.
	Line int
	// MayInsert, if set, says between which two lines a new key had better go. If no two will do, the key comes last.
	MayInsert func(before, after string) bool
	// Path holds mapping keys and, for a list, an item's name or index. Only the last key may be missing from the file.
	Path []string
}

// Edit changes one value. It rewrites only the lines of that value's key, and keeps every comment. If another part of the file refers to
// the value by an alias, that part keeps the old value.
func Edit(file string, data []byte, place Place, change func(*yaml.Node) error) ([]byte, error) {
	content, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	e := &editor{place: place, lines: strings.Split(content, "\n")}
	if err = e.inlineAliases(); err == nil {
		err = e.rewrite(change)
	}
	if err != nil {
		return nil, Position{File: file}.Wrap(err)
	}
	// Give the file back its own line ends, encoding and byte order mark.
	return text.EncodeLike(data, withLineEndsOf(text.Decode(data), e.lines))
}

// withLineEndsOf joins lines. Those before and after the edit end as they did in the original, which may have both sorts.
func withLineEndsOf(original string, lines []string) string {
	end := "\n"
	if strings.Contains(original, "\r\n") {
		end = "\r\n"
	}
	before := strings.SplitAfter(original, "\n")
	var joined strings.Builder
	for i, line := range lines[:len(lines)-1] {
		ended := line + end
		for _, at := range []int{i + len(before) - len(lines), i} {
			if at >= 0 && at < len(before)-1 && strings.TrimRight(before[at], "\r\n") == line {
				ended = before[at]
			}
		}
		joined.WriteString(ended)
	}
	return joined.String() + lines[len(lines)-1]
}

type editor struct {
	place Place
	lines []string
}

// nodesOnPath returns the nodes from the document's root to the value. It stops early at an alias or a missing key.
func (e *editor) nodesOnPath() ([]*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(e.lines, "\n")))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return nil, fmt.Errorf("cannot find %s again: %w", e.place.Name, err)
		}
		if root := e.place.rootIn(document.Content[0]); root != nil {
			return follow(root, e.place.Path), nil
		}
	}
}

func (p Place) rootIn(document *yaml.Node) (root *yaml.Node) {
	if p.Line == 0 && nameOf(document) == p.Name {
		return document
	}
	walk(document, func(node *yaml.Node) {
		if root == nil && node.Kind == yaml.MappingNode && node.Line == p.Line {
			root = node
		}
	})
	return root
}

func nameOf(node *yaml.Node) string {
	var named struct{ Name string }
	_ = node.Decode(&named) // only a mapping has a name
	return named.Name
}

func follow(root *yaml.Node, path []string) []*yaml.Node {
	nodes := []*yaml.Node{root}
	for _, key := range path {
		node := nodes[len(nodes)-1]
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
		nodes = append(nodes, next)
	}
	return nodes
}

// inlineAliases replaces aliases with their values, so that the edit changes nothing else. It replaces the aliases in the value or on its
// path, and the aliases that point to any of those nodes.
func (e *editor) inlineAliases() error {
	for {
		nodes, err := e.nodesOnPath()
		if err != nil {
			return err
		}
		involved := map[*yaml.Node]bool{}
		last := nodes[len(nodes)-1]
		for _, node := range nodes {
			involved[node] = true
		}
		if len(nodes) > len(e.place.Path) {
			walk(last, func(node *yaml.Node) { involved[node] = true })
		}
		var alias *yaml.Node
		walk(nodes[0], func(node *yaml.Node) {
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
	text, err := Encode(expandAliases(node))
	return strings.TrimSpace(string(text)), err
}

// expandAliases returns a copy in flow style, with no anchor, alias or comment.
func expandAliases(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return expandAliases(node.Alias)
	}
	copied := &yaml.Node{Kind: node.Kind, Value: node.Value, Style: yaml.FlowStyle}
	if node.Kind == yaml.ScalarNode {
		copied.Style = 0
		if node.Style != 0 || strings.ContainsAny(node.Value, "\n,[]{}") {
			copied.Style = yaml.DoubleQuotedStyle
		}
	}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, expandAliases(child))
	}
	return copied
}

// rewrite applies the change, and encodes again the innermost key on the path that is in a block mapping.
func (e *editor) rewrite(change func(*yaml.Node) error) error {
	nodes, err := e.nodesOnPath()
	if err != nil {
		return err
	}
	path := e.place.Path
	isBlock := func(node *yaml.Node) bool { return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle == 0 }
	if len(nodes) < len(path) || !isBlock(nodes[0]) {
		return errors.New("this is JSON, or has the value through a merge key; make the change by hand")
	}
	if owner := nodes[len(path)-1]; len(nodes) == len(path) && isBlock(owner) {
		return errors.Join(e.addKey(owner), e.rewrite(change))
	}
	depth := len(path) - 1
	for !isBlock(nodes[depth]) {
		depth--
	}
	key := nodes[depth].Content[indexOf(nodes[depth], path[depth])]
	// An item in flow style also has lines of its own, if its list is in block style.
	if depth+2 < len(path) && nodes[depth+1].Style&yaml.FlowStyle == 0 {
		depth += 2
		key = nodes[depth]
	}
	first := key.Line - 1
	end := e.endOf(key)
	indent := key.Column - 1
	lines, err := changeBlock(e.lines[first:end], indent, path[depth:], change)
	e.lines = slices.Replace(e.lines, first, end, lines...)
	return err
}

// addKey adds the path's last key to a mapping, with the value that the mapping inherited through a merge key, if any.
func (e *editor) addKey(owner *yaml.Node) error {
	name := e.place.Path[len(e.place.Path)-1]
	value := "{}"
	var inherited map[string]yaml.Node
	err := owner.Decode(&inherited)
	if node, isInherited := inherited[name]; isInherited && err == nil {
		value, err = onOneLine(&node)
	}
	last := owner.Content[len(owner.Content)-2]
	e.lines = slices.Insert(e.lines, e.placeForKey(owner), strings.Repeat(" ", last.Column-1)+name+": "+value)
	return err
}

// placeForKey returns the index of the line at which a mapping's new key goes.
func (e *editor) placeForKey(owner *yaml.Node) int {
	var places []int
	// Nothing can go before a key that shares its line with a list's dash.
	if first := owner.Content[0]; first.Line > 1 && !strings.HasPrefix(strings.TrimSpace(e.lines[first.Line-1]), "-") {
		places = append(places, first.Line-1)
	}
	for i := 0; i < len(owner.Content); i += 2 {
		places = append(places, e.endOf(owner.Content[i]))
	}
	for _, at := range slices.Backward(places) {
		if e.place.MayInsert == nil || e.place.MayInsert(e.lines[at-1], e.lines[min(at, len(e.lines)-1)]) {
			return at
		}
	}
	return places[len(places)-1]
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

// changeBlock applies the change to the lines of one key. The path starts at that key.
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
		// The encoder would otherwise print "!!merge <<".
		if node.Tag == "!!merge" {
			node.Tag = ""
		}
	})
	nodes := follow(document.Content[0], path)
	if len(nodes) == len(path) {
		nodes = append(nodes, &yaml.Node{Kind: yaml.MappingNode})
		Put(nodes[len(path)-1], path[len(path)-1], nodes[len(path)])
	}
	if err := change(nodes[len(path)]); err != nil {
		return lines, err
	}
	// If a one-line value has become a block, its trailing comment moves to the key.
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

// withComments indents a block. The comments of deleted values go above it, so that none is lost.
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
