package yamlfile

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	templateAdvice = "this is an unrendered template; render it first, for example with helm template"
	oddSpaceAdvice = "this line has a non-breaking space, as text copied from a web page does; use plain spaces"
)

var (
	parserErrorPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	templatePattern    = regexp.MustCompile(`^\s*(?:- +)?(?:[\w./-]+: +)?\{\{`)
	tabIndentPattern   = regexp.MustCompile(`^ *\t`)
	oddSpacePattern    = regexp.MustCompile(`^ *(?:-|[\w./-]+:)?\x{00A0}`)
)

// explain turns the parser's error into one that names the cause, where it is a common one.
func (c chunk) explain(file string, err error) error {
	match := parserErrorPattern.FindStringSubmatch(err.Error())
	reported, _ := strconv.Atoi(match[1])
	// The parser reports the line where the enclosing block began, so the cause is there or later.
	first := max(reported-1, 0)
	if strings.Contains(match[2], "exceeded max depth") {
		return tooDeep(Position{File: file, Line: c.offset + first + 1})
	}
	lines := strings.Split(c.text, "\n")
	// A key with a non-breaking space after its colon parses as text, so the parser blames the next line.
	if first > 0 && first <= len(lines) && oddSpacePattern.MatchString(lines[first-1]) {
		first--
	}
	for number := min(first, len(lines)); number < len(lines); number++ {
		at := Position{File: file, Line: c.offset + number + 1}
		switch line := lines[number]; {
		case templatePattern.MatchString(line):
			return at.Errorf(templateAdvice)
		case tabIndentPattern.MatchString(line):
			return at.Errorf("a tab is used for indentation; YAML needs spaces")
		case oddSpacePattern.MatchString(line):
			return at.Errorf(oddSpaceAdvice)
		case strings.HasPrefix(line, "```"):
			return at.Errorf("this is the fence of a Markdown code block; remove the lines that start with ```")
		}
	}
	return Position{File: file, Line: c.offset + first + 1}.Errorf(
		"not valid YAML: %s; check the indentation and quotes on this line and those after it", Unquoted(match[2]))
}

var quotedPattern = regexp.MustCompile("(?s)(unknown anchor) '.*' referenced|(cannot decode !!\\w+) `.*`|(invalid map key): .*|map: map\\[.*\\] (does not contain declared merge key)")

// Unquoted removes the value that an error of the parser or of a patch quotes, since it may be a password.
func Unquoted(message string) string {
	return quotedPattern.ReplaceAllStringFunc(message, func(match string) string {
		switch parts := quotedPattern.FindStringSubmatch(match); {
		case parts[1] != "":
			return "unknown anchor; put quotes around a value that starts with *"
		case parts[4] != "":
			return "an item " + parts[4]
		default:
			return parts[2] + parts[3]
		}
	})
}
