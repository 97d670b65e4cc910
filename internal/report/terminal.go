package report

import (
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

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

// commandPattern finds what a CI system takes for a command in a job's log: :: at the start of a line, and ##[ or ##vso[ anywhere.
var commandPattern = regexp.MustCompile(`(?m)^[\s\pZ]*::|##(?:vso)?\[`)

// Printable escapes what a terminal or a CI system would obey rather than show. Line breaks and tabs stay.
func Printable(text string) string {
	var out strings.Builder
	for _, char := range text {
		if isShown(char) {
			out.WriteRune(char)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(char), "'"))
		}
	}
	if !strings.Contains(text, "::") && !strings.Contains(text, "##") {
		return out.String()
	}
	return commandPattern.ReplaceAllStringFunc(out.String(), strings.NewReplacer("::", `:\:`, "##", `#\#`).Replace)
}

func isShown(char rune) bool {
	return unicode.IsGraphic(char) || char == '\n' || char == '\t'
}

// Printer makes Printable all that is written to it.
type Printer struct{ io.Writer }

// Write escapes the text, and writes it.
func (p Printer) Write(text []byte) (int, error) {
	if _, err := io.WriteString(p.Writer, Printable(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}

// Command returns an argument list as a line for a POSIX shell.
func Command(arguments []string) string {
	return shellescape.QuoteCommand(arguments)
}

// OneLine is Printable for a single line. It joins the lines of a text, so that none can pass for a line of the report.
func OneLine(text string) string {
	return Printable(strings.Join(strings.Fields(text), " "))
}
