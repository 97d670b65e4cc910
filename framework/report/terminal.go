package report

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// color is a terminal's SGR code.
type color string

const (
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	faint  color = "2"
)

func colorOf(verdict result.Verdict) color {
	switch verdict {
	case result.Pass:
		return green
	case result.Skip:
		return yellow
	default:
		return red
	}
}

func (t Text) paint(code color, text string) string {
	if !t.Color {
		return text
	}
	return "\x1b[" + string(code) + "m" + text + "\x1b[0m"
}

// Printable escapes what a terminal would obey rather than show. Line breaks and tabs stay.
func Printable(text string) string {
	var out strings.Builder
	for _, char := range text {
		if unicode.IsGraphic(char) || char == '\n' || char == '\t' {
			out.WriteRune(char)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(char), "'"))
		}
	}
	return out.String()
}

var plainWordPattern = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command returns an argument list as a line for a POSIX shell.
func Command(arguments []string) string {
	words := make([]string, len(arguments))
	for i, word := range arguments {
		words[i] = word
		if !plainWordPattern.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// OneLine is Printable, and keeps a text from passing for another line of a report.
func OneLine(text string) string {
	return Printable(strings.Join(strings.Fields(text), " "))
}
