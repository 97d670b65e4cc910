package runtime

import (
	"regexp"
	"slices"
	"strings"
)

const absolutePath = `/[\w.@+-][\w.@+/-]*`

var (
	// requestPattern matches what a server logs of a request: nginx's account of it, a URL, or a path that a word marks as a URL's.
	requestPattern = regexp.MustCompile(`, client: .*|\b(?:https?|wss?)://[^\s"']*|/[^\s"']* HTTP/[\d.]+|/[\w./-]*\?\w[^\s"']*|` +
		`(?:\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)|(?i:(?:\b|_)(?:ur[il]|request|route|endpoint|referr?er)))(?: to| for)?[ :="']+/[^\s"']*`)
	// The first group of pathPattern is set for a place in the program's source.
	pathPattern = regexp.MustCompile(`(?:(\b(?:at|in|File) "?)|^|[\s'"‘(=:\x60])(` + absolutePath + `)`)
	// operandPattern matches the name that Python, Node, Ruby, Rust, C++ and Apache put after the error's words.
	operandPattern = regexp.MustCompile(`^(?: \(os error \d+\))?` +
		`(?: ?: |, \w+ |(?: @ \w+)? - | at path | \[|: (?:\w+: )*(?i:could not|couldn't|cannot|unable to|failed to) (?:open|create|write|read)[a-z ]* )` +
		`(?:['"‘\x60]?(` + absolutePath + `)|['"‘\x60][\w.])`)
	// sameCallPattern matches a clause that only says more of the call before it, as in "listen unix /a: bind: ".
	sameCallPattern = regexp.MustCompile(`(?i)^(?:[\W\d]|\b(?:cannot|can't|could|not|unable|failed|to|for|the|file|stream|directory|dir|` +
		`open|openat|create|make|mkdir|read|reading|write|writing|l?stat|touch|bind|io|os|errno|\w*error|\w*exception|eacces|erofs)\b)*$`)
	// connectionPattern matches a call that reaches for a peer, which no file's mode explains.
	connectionPattern = regexp.MustCompile(`\b(?:connect(?:\(\d?\))?|dial \w+|sendto(?:\(\))?)(?: to| for)? ?(?:unix:)?['"]?$`)
)

func withoutRequest(text string) string {
	return requestPattern.ReplaceAllString(text, " ")
}

// deniedFile returns the file that an error is about, given the text on either side of the error's words.
// It returns "" if the name is relative, or if the line's paths are about something else, such as the script that failed.
func deniedFile(before, after string) string {
	if operand := operandPattern.FindStringSubmatch(after); operand != nil {
		return strings.TrimSuffix(operand[1], ".")
	}
	for _, match := range slices.Backward(pathPattern.FindAllStringSubmatchIndex(before, -1)) {
		if match[2] >= 0 {
			continue
		}
		start := match[4]
		_, later, _ := strings.Cut(before[match[5]:], ": ")
		// A program puts its own name first.
		isProgram := start == 0 && strings.HasPrefix(before[match[5]:], ": ") && later != ""
		if isProgram || !sameCallPattern.MatchString(later) || connectionPattern.MatchString(before[:start]) {
			return ""
		}
		return before[start:match[5]]
	}
	return ""
}
