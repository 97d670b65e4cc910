package outline

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// vocabulary has the words that messages use whatever the input is. Hiding one would garble the message, and so give the value away.
//
//go:embed words.txt
var vocabulary string

const (
	// A shorter value could be a part of a word that has nothing to do with it.
	minAnywhereLength = 6
	wordBreaks        = " \t\r\n\"'`\\=:,;()[]{}<>"
)

var (
	// Switches and small amounts, such as 30s, are in many messages and can hold no secret.
	harmlessPattern = regexp.MustCompile(`^(?:(?i:true|false|null)|\d{0,3}[a-zA-Z]{0,2}|[^\pL\pN]{1,2})$`)
	// The API server quotes a field's value after these words.
	quotedValuePattern = regexp.MustCompile(`value: \\*"([^"\\]+)\\*"`)
)

// hider replaces each value wherever it can be told from the message's own words.
type hider struct {
	anywhere *strings.Replacer
	// asWords are hidden where they stand alone, and asQuotes only where the API server quotes them.
	asWords, asQuotes map[string]bool
}

func newHider(kept, leftOut map[string]bool) *hider {
	shown := strings.Join(slices.Collect(maps.Keys(kept)), "\x00")
	words := strings.Fields(vocabulary)
	h := &hider{asWords: map[string]bool{}, asQuotes: map[string]bool{}}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(leftOut), longestFirst) {
		switch lower := strings.ToLower(value); {
		case harmlessPattern.MatchString(value), strings.Contains(shown, value):
		case slices.Contains(words, lower):
			h.asQuotes[value] = true
		case len(value) < minAnywhereLength && strings.ContainsAny(value, wordBreaks):
			pairs = append(pairs, strconv.Quote(value), strconv.Quote(secret.Mark))
		case len(value) < minAnywhereLength, strings.Contains(vocabulary, lower):
			h.asWords[value] = true
		default:
			for _, form := range formsOf(value) {
				pairs = append(pairs, form, secret.Mark)
			}
		}
	}
	h.anywhere = strings.NewReplacer(pairs...)
	return h
}

func longestFirst(a, b string) int {
	return cmp.Or(len(b)-len(a), strings.Compare(a, b))
}

// formsOf returns a value as it is, and as it stands between quotes in Go, in JSON, and in both.
func formsOf(value string) []string {
	asJSON, _ := json.Marshal(value) // a string always encodes
	inJSON := unquoted(string(asJSON))
	return slices.Compact([]string{value, unquoted(strconv.Quote(value)), inJSON, unquoted(strconv.Quote(inJSON))})
}

func unquoted(quoted string) string {
	return quoted[1 : len(quoted)-1]
}

func (h *hider) hide(text string) string {
	text = h.hideWords(h.anywhere.Replace(text))
	if len(h.asQuotes) == 0 {
		return text
	}
	return quotedValuePattern.ReplaceAllStringFunc(text, func(quote string) string {
		if value := quotedValuePattern.FindStringSubmatch(quote)[1]; h.asQuotes[value] {
			return strings.Replace(quote, `"`+value, `"`+secret.Mark, 1)
		}
		return quote
	})
}

func (h *hider) hideWords(text string) string {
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
			word = secret.Mark
		} else if h.asWords[bare] {
			word = secret.Mark + word[len(bare):]
		}
		next := min(end+1, len(text))
		hidden.WriteString(word)
		hidden.WriteString(text[end:next])
		text = text[next:]
	}
	return hidden.String()
}
