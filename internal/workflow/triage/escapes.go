package triage

import (
	"html"
	"regexp"
	"strconv"
	"strings"
)

var (
	codePattern   = regexp.MustCompile(`^(?:u[[:xdigit:]]{4}|x2[27])`)
	entityPattern = regexp.MustCompile(`^&(?:amp;)*(?:[a-z]{2,6}|#x?[[:xdigit:]]{2,5});`)
	tagPattern    = regexp.MustCompile(`^<(?:br/?|/?(?:b|i|em|strong|mark|code|pre|tt|wbr)|/span|span(?:class|style)=[^>]{1,200})>`)
)

// replacement is the text or gap that replaces the next length bytes of a passage.
type replacement struct {
	length int
	text   string
	gap    gap
}

// unescape undoes the quoting of JSON, logfmt, YAML, CSV, Markdown and HTML, however deep. It comes after the spacing is out,
// since a line may have been wrapped inside an escape.
func (p *passage) unescape() {
	text := make([]byte, 0, len(p.text))
	gaps := make([]gap, 0, len(p.gaps))
	starts := make([]int, 0, len(p.starts))
	doubled := map[byte]bool{}
	var pending gap
	for at := 0; at < len(p.text); {
		for len(starts) < len(p.starts) && p.starts[len(starts)] <= at {
			starts = append(starts, len(text))
		}
		pending |= p.gaps[at]
		found := p.escapeAt(at, doubled)
		if found.length == 0 {
			found = replacement{length: 1, text: p.text[at : at+1]}
		}
		pending |= found.gap
		at += found.length
		for _, char := range []byte(found.text) {
			text = append(text, char)
			gaps = append(gaps, pending)
			pending = 0
		}
	}
	for len(starts) < len(p.starts) {
		starts = append(starts, len(text))
	}
	gaps = append(gaps, p.gaps[len(p.text)])
	p.text = string(text)
	p.gaps = gaps
	p.starts = starts
}

func (p *passage) escapeAt(at int, doubled map[byte]bool) replacement {
	switch rest := p.text[at:]; rest[0] {
	case '\\':
		return p.backslashesAt(at)
	case '"', '\'':
		return p.doubledQuoteAt(at, doubled)
	case '&':
		entity := entityPattern.FindString(rest)
		if plain := html.UnescapeString(strings.ReplaceAll(entity, "amp;", "")); entity != "" && !strings.HasSuffix(plain, ";") {
			return character(len(entity), plain)
		}
	case '<':
		tag := tagPattern.FindString(rest)
		// If the line was wrapped before the ">", that was stripped as the mark of a quotation.
		if tag == "" && strings.HasPrefix(rest, "<br") && p.gaps[at+len("<br")].has(broken) {
			tag = "<br"
		}
		if strings.HasPrefix(tag, "<br") {
			return replacement{length: len(tag), gap: newline}
		}
		return replacement{length: len(tag)}
	case '*':
		if strings.HasPrefix(rest, "**") {
			return replacement{length: 2}
		}
	}
	return replacement{}
}

func (p *passage) backslashesAt(at int) replacement {
	rest := strings.TrimLeft(p.text[at:], `\`)
	count := len(p.text) - at - len(rest)
	switch before := p.gaps[at+count]; {
	// YAML and shells put a backslash at the end of a continued line, and YAML puts one before a space that starts the next.
	case rest == "", before.has(spaced | paragraph), before.has(indented) && !before.has(wrapped) && rest[0] != '"':
		return replacement{length: count}
	case rest[0] == '"':
		return replacement{length: count + 1, text: `"`, gap: escaped}
	case rest[0] == 'n':
		return replacement{length: count + 1, gap: newline}
	case rest[0] == 't', rest[0] == 'r':
		return replacement{length: count + 1, gap: spaced}
	}
	code := codePattern.FindString(rest)
	if code == "" {
		return replacement{length: count}
	}
	number, _ := strconv.ParseUint(code[1:], 16, 16) // the pattern has checked it
	return character(count+len(code), string(rune(number)))
}

func character(length int, char string) replacement {
	switch plain := plainCharacters(char); {
	case plain == "\n":
		return replacement{length: length, gap: newline}
	case plain == `"`:
		return replacement{length: length, text: plain, gap: escaped}
	case strings.TrimSpace(plain) == "":
		return replacement{length: length, gap: spaced}
	default:
		return replacement{length: length, text: plain}
	}
}

// doubledQuoteAt turns two quotes into one where they open a word, and again where they close it. Elsewhere they are an empty string.
func (p *passage) doubledQuoteAt(at int, isOpen map[byte]bool) replacement {
	quote := p.text[at]
	if at+1 >= len(p.text) || p.text[at+1] != quote || p.gaps[at+1].has(spaced) {
		return replacement{}
	}
	opens := at+2 < len(p.text) && isLetterOrDigit(p.text[at+2]) && !p.gaps[at+2].has(spaced|paragraph) &&
		(at == 0 || p.gaps[at].isGap() || !isLetterOrDigit(p.text[at-1]))
	if !opens && !isOpen[quote] {
		return replacement{}
	}
	isOpen[quote] = opens
	return replacement{length: 2, text: string(quote), gap: escaped}
}
