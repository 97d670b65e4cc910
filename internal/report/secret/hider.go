package secret

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"index/suffixarray"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// vocabulary has the words that messages use whatever the input is. Hiding one would garble the message, and so give the value away.
//
//go:embed words.txt
var vocabulary string

const (
	// A shorter value could be a part of a word that has nothing to do with it.
	minAnywhereLength = 6
	// A value that does not look like a word is unlikely to be a part of one.
	minUnusualLength = 4
	wordBreaks       = " \t\r\n\"'`\\=:,;()[]{}<>"
)

var (
	// Switches and small amounts, such as 30s, are in many messages and can hold no secret.
	harmlessPattern = regexp.MustCompile(`^(?:(?i:true|false|null)|\d{0,3}[a-zA-Z]{0,2}|[^\pL\pN]{1,2})$`)
	usualPattern    = regexp.MustCompile(`^(?:[A-Z]?[a-z0-9._/-]*|[A-Z_]+)$`)
	// The API server quotes a field's value after these words.
	quotedValuePattern = regexp.MustCompile(`value: \\*"([^"\\]+)\\*"`)
)

// Hider replaces each value wherever it can be told from the message's own words.
type Hider struct {
	anywhere *strings.Replacer
	// asWords are hidden where they stand alone, and asQuotes only where the API server quotes them.
	asWords, asQuotes map[string]bool
}

// NewHider returns a Hider for the values in leftOut, except those that are part of a value in kept.
func NewHider(kept, leftOut map[string]bool) *Hider {
	shown := suffixarray.New([]byte(strings.Join(slices.Collect(maps.Keys(kept)), "\x00")))
	words := strings.Fields(vocabulary)
	h := &Hider{asWords: map[string]bool{}, asQuotes: map[string]bool{}}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(leftOut), longestFirst) {
		switch lower := strings.ToLower(value); {
		case harmlessPattern.MatchString(value), len(shown.Lookup([]byte(value), 1)) > 0:
		case slices.Contains(words, lower):
			h.asQuotes[value] = true
		case len(value) < minUnusualLength && strings.ContainsAny(value, wordBreaks):
			pairs = append(pairs, strconv.Quote(value), strconv.Quote(Mark))
		case len(value) < minUnusualLength, len(value) < minAnywhereLength && usualPattern.MatchString(value), strings.Contains(vocabulary, lower):
			h.asWords[value] = true
		default:
			for _, form := range quotedForms(value) {
				pairs = append(pairs, form, Mark)
			}
		}
	}
	h.anywhere = strings.NewReplacer(pairs...)
	return h
}

func longestFirst(a, b string) int {
	return cmp.Or(len(b)-len(a), strings.Compare(a, b))
}

// quotedForms returns a value as it is, and as it stands between quotes in Go, in JSON, and in both.
func quotedForms(value string) []string {
	asJSON, _ := json.Marshal(value) // a string always encodes
	inJSON := inner(string(asJSON))
	return slices.Compact([]string{value, inner(strconv.Quote(value)), inJSON, inner(strconv.Quote(inJSON))})
}

func inner(quoted string) string {
	return quoted[1 : len(quoted)-1]
}

// Hide takes the values out of a message.
func (h *Hider) Hide(text string) string {
	text = h.hideWords(h.anywhere.Replace(text))
	if len(h.asQuotes) == 0 {
		return text
	}
	return quotedValuePattern.ReplaceAllStringFunc(text, func(quote string) string {
		if value := quotedValuePattern.FindStringSubmatch(quote)[1]; h.asQuotes[value] {
			return strings.Replace(quote, `"`+value, `"`+Mark, 1)
		}
		return quote
	})
}

func (h *Hider) hideWords(text string) string {
	if len(h.asWords) == 0 {
		return text
	}
	var hidden strings.Builder
	for text != "" {
		end := strings.IndexAny(text, wordBreaks)
		if end < 0 {
			end = len(text)
		}
		word := text[:end]
		if bare := strings.TrimRight(word, "."); h.asWords[word] {
			word = Mark
		} else if h.asWords[bare] {
			word = Mark + word[len(bare):]
		}
		next := min(end+1, len(text))
		hidden.WriteString(word)
		hidden.WriteString(text[end:next])
		text = text[next:]
	}
	return hidden.String()
}
