package triage

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// The escape character is often spelled out, replaced or lost.
	colourPattern = regexp.MustCompile(`(?:\x1b|\^\[|␛|\x{FFFD}|←|ESC|\\+(?:u001[bB]|x1[bB]|033|e))\[[\d;:?]*[A-Za-z]|\x1b\][^\a\x1b]*(?:\a|\x1b\\)|` +
		`\x1b\(B|\[\d{1,3}(?:;\d{1,3})*m(?:\[K)?|\[m\[K`)
	openColourPattern = regexp.MustCompile(`\x1b(?:\[[\d;]*)?$`)
	fencePattern      = regexp.MustCompile("^(?:(?:`{3,}|~{3,})(?:[a-z-]*$)?|\\{(?:code(?::\\w+)?|noformat)\\})")
	rulePattern       = regexp.MustCompile(`^(?:[\s+=|:\x{2500}-\x{257F}-]{4,}|[\x{2500}-\x{257F}]+)$`)
)

// cleaner undoes the damage that lies within a line.
type cleaner struct {
	margins margins
	// openColour is the first part of a colour code that a line break has split.
	openColour string
	// pending is the gap that blank lines have made so far.
	pending gap
}

func (c *cleaner) clean(raw string, isWhole bool) line {
	raw = withoutColour(strings.ReplaceAll(raw, "\x00", ""))
	bare := raw
	if isWhole {
		bare = strings.TrimRightFunc(raw, isBorderOrSpace)
	}
	// Drop a border at the end only if the line starts with one. Otherwise it may be the end of a margin.
	if first, _ := utf8.DecodeRuneInString(strings.TrimLeft(raw, "> \t")); isBorder(first) {
		raw = bare
	}
	width := utf8.RuneCountInString(bare)
	text, indent := c.margins.strip(plainCharacters(raw))
	if isWhole {
		text = strings.TrimRightFunc(text, isBorderOrSpace)
	}
	if c.openColour != "" {
		text = withoutColour(c.openColour + text)
		c.openColour = ""
	}
	if strings.Contains(text, "\x1b") {
		c.openColour = openColourPattern.FindString(text)
		text = strings.TrimSuffix(text, c.openColour)
	}
	before := c.pending | broken
	c.pending = 0
	if hasAnyPrefix(text, "```", "~~~", "{code", "{noformat") {
		if fence := fencePattern.FindString(text); fence != "" {
			text = text[len(fence):]
			before |= paragraph | fenced
		}
	}
	text = strings.Trim(text, "`")
	if text == "" || !isLetterOrDigit(text[0]) && text[0] != '{' && rulePattern.MatchString(text) {
		c.pending = before | paragraph
		return line{}
	}
	if indent > 0 {
		before |= indented
	}
	// One space is more likely a part of the text than an indentation.
	if indent == 1 {
		before |= spaced
	}
	return line{text: text, width: width, before: before}
}

func withoutColour(text string) string {
	if !mayHaveColour(text) {
		return text
	}
	return colourPattern.ReplaceAllString(text, "")
}

// mayHaveColour is a quick check that keeps most lines from the slow colourPattern.
func mayHaveColour(text string) bool {
	for rest, found := text, true; found; {
		if _, rest, found = strings.Cut(rest, "["); found {
			if code := strings.TrimLeft(rest, "0123456789;:?"); code != "" && strings.ContainsRune("mKJHGlh", rune(code[0])) {
				return true
			}
		}
	}
	return strings.Contains(text, "\x1b")
}

func isBorder(char rune) bool {
	return char == '|' || char == '¦' || char >= '\u2500' && char <= '\u259F'
}

func isBorderOrSpace(char rune) bool {
	return isBorder(char) || unicode.IsSpace(char)
}

// plainCharacters undoes what word processors, mail and chat programs do to characters.
func plainCharacters(text string) string {
	if !strings.ContainsFunc(text, func(char rune) bool { return char >= utf8.RuneSelf }) {
		return text
	}
	var plain strings.Builder
	for _, char := range strings.ToValidUTF8(text, "") {
		plain.WriteString(plainCharacter(char))
	}
	return plain.String()
}

func plainCharacter(char rune) string {
	switch {
	case strings.ContainsRune("“”„‟«»″＂", char):
		return `"`
	case strings.ContainsRune("‘’‚‛′´", char):
		return "'"
	case strings.ContainsRune("–—", char):
		return "--"
	case strings.ContainsRune("‐‑−", char):
		return "-"
	case char == '…':
		return "..."
	case char == '≠':
		return "!="
	case char >= utf8.RuneSelf && unicode.IsSpace(char):
		return " "
	case unicode.Is(unicode.Cf, char), strings.ContainsRune("↩↵⏎↪", char):
		return ""
	default:
		return string(char)
	}
}

func isLetterOrDigit(char byte) bool {
	return isDigit(char) || char|0x20 >= 'a' && char|0x20 <= 'z'
}

func isDigit(char byte) bool {
	return char >= '0' && char <= '9'
}
