package triage

import (
	"cmp"
	"slices"
	"strings"
)

// vocabulary is phrases that a program prints, each with the spaces that it always has in and around it.
type vocabulary map[byte][]phrase

type phrase struct {
	printed, squashed string
}

func newVocabulary(printed ...string) vocabulary {
	v := vocabulary{}
	for _, text := range printed {
		one := phrase{printed: text, squashed: squash(text)}
		v[one.squashed[0]] = append(v[one.squashed[0]], one)
	}
	for _, phrases := range v {
		slices.SortFunc(phrases, func(a, b phrase) int { return cmp.Compare(len(b.squashed), len(a.squashed)) })
	}
	return v
}

// squash removes the spaces from a text, so that it can be found in a passage.
func squash(text string) string {
	return strings.ReplaceAll(text, " ", "")
}

// opening returns the longest phrase that a text with no spaces starts with.
func (v vocabulary) opening(text string) (phrase, bool) {
	if text != "" {
		for _, one := range v[text[0]] {
			if strings.HasPrefix(text, one.squashed) {
				return one, true
			}
		}
	}
	return phrase{}, false
}

// restore returns a stretch of the passage with its spacing. Known phrases and quoted names are exact. Elsewhere a line's end
// becomes a space, unless it is likely to be inside a word.
func (p *passage) restore(from, to int, known vocabulary) string {
	var text []byte
	for at := from; at < to; {
		word := p.text[at : at+1]
		length := 1
		if one, isKnown := known.opening(p.text[at:to]); isKnown {
			word = one.printed
			length = len(one.squashed)
		} else if name := p.quotedNameAt(at, to); name != "" {
			word = name
			length = len(name)
		}
		if len(text) == 0 || text[len(text)-1] == ' ' {
			word = strings.TrimLeft(word, " ")
		} else if word[0] != ' ' {
			text = append(text, p.spacingAt(at)...)
		}
		text = append(text, word...)
		at += length
	}
	return strings.TrimSpace(string(text))
}

func (p *passage) quotedNameAt(at, limit int) string {
	const longestName = 253
	if p.text[at] != '"' {
		return ""
	}
	for end := at + 1; end < min(at+longestName, limit) && !p.isOnlySpacedAt(end); end++ {
		switch char := p.text[end]; {
		case char == '"':
			return p.text[at : end+1]
		case !isLetterOrDigit(char) && !strings.ContainsRune("-_./:", rune(char)):
			return ""
		}
	}
	return ""
}

func (p *passage) isOnlySpacedAt(at int) bool {
	return p.gaps[at].has(spaced|newline) && !p.gaps[at].has(broken)
}

func (p *passage) spacingAt(at int) string {
	before := p.gaps[at]
	left := p.text[at-1]
	right := p.text[at]
	switch {
	case before.has(newline):
		return "\n"
	case !before.isGap():
		return ""
	case !before.has(broken):
		return " "
	case before.has(wrapped) && !before.has(spaced), isDigit(left) && isDigit(right):
		return ""
	case strings.ContainsRune("([{=/_", rune(left)), strings.ContainsRune(")]},;:.=_", rune(right)), left == '-' && !p.gaps[at-1].isGap():
		return ""
	default:
		return " "
	}
}
