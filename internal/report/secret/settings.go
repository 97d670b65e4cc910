package secret

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Helm puts these words before the text that a template has written itself, with fail or required.
var templateTextPattern = regexp.MustCompile(`(?s)execution error at \([^)]*\): (.*)`)

// HideSettings takes a chart's values out of an error of its templates or its schema. Given are the user's, and defaults the chart's own.
func HideSettings(err error, given, defaults []json.RawMessage) error {
	message := yamlfile.Unquoted(err.Error())
	// A template's own text has no fixed words to protect, and may have joined a value to anything or encoded it.
	if at := templateTextPattern.FindStringSubmatchIndex(message); at != nil {
		for _, value := range slices.SortedFunc(maps.Keys(leavesOf(given)), longestFirst) {
			if len(value) >= minUnusualLength && !harmlessPattern.MatchString(value) {
				forms := regexp.MustCompile("(?i)" + regexp.QuoteMeta(value) + "|" + regexp.QuoteMeta(base64.StdEncoding.EncodeToString([]byte(value))))
				message = message[:at[2]] + forms.ReplaceAllString(message[at[2]:], Mark)
			}
		}
	}
	return WithText(err, NewHider(nil, leavesOf(slices.Concat(given, defaults))).Hide(message))
}

// leavesOf returns the scalars of JSON documents. For "--flag=value" it also returns "value", which an error may quote alone.
func leavesOf(documents []json.RawMessage) map[string]bool {
	found := map[string]bool{}
	for _, document := range documents {
		var value any
		if json.Unmarshal(document, &value) != nil {
			continue
		}
		for _, leaf := range leaves(value) {
			_, afterKey, _ := strings.Cut(leaf, "=")
			found[strings.TrimSpace(leaf)] = true
			found[strings.TrimSpace(afterKey)] = true
		}
	}
	return found
}

// WithText returns an error with another text that still wraps err.
func WithText(err error, text string) error {
	return hiddenError{text: text, cause: err}
}

type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string { return e.text }

func (e hiddenError) Unwrap() error { return e.cause }
