// Package secret keeps tokens, keys and the data of Secrets out of all that a run writes.
package secret

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Set is the texts to hide. The zero value is ready, and safe for concurrent use.
type Set struct {
	mutex sync.Mutex
	// texts maps each secret text to whether it is only one line of a value.
	texts map[string]bool
	// longestFirst is nil after a change.
	longestFirst []entry
}

const (
	// Mark stands in the place of a secret.
	Mark = "REDACTED"
	// A shorter text, or a shorter part of one, would be found in words that have nothing to do with it.
	minLength, minPartLength = 6, 8
	minLineLength            = 16
)

// Add takes tokens and passwords, and also hides the parts of a token that Rancher's programs print.
func (s *Set) Add(secrets ...string) {
	for _, secret := range secrets {
		s.addValue(secret)
		// An API key is NAME:SECRET.
		_, key, _ := strings.Cut(secret, ":")
		s.add(minPartLength, false, key, secret[:len(secret)/2])
	}
}

// addValue adds the forms in which a value is stored, quoted in an error, or printed line by line.
func (s *Set) addValue(value string) {
	trimmed := strings.TrimSpace(value)
	if len(trimmed) < minLength {
		return
	}
	s.add(minLength, false, append(quotedForms(trimmed), base64.StdEncoding.EncodeToString([]byte(value)))...)
	s.add(minLineLength, true, strings.Split(trimmed, "\n")...)
}

func (s *Set) add(shortest int, areLines bool, forms ...string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.texts == nil {
		s.texts = map[string]bool{}
	}
	for _, form := range forms {
		form = strings.TrimSpace(form)
		if isLine, known := s.texts[form]; len(form) >= shortest && (!known || isLine && !areLines) {
			s.texts[form] = areLines
			s.longestFirst = nil
		}
	}
}

// Each pattern starts with plain text, which keeps the search quick. Its first group is not hidden.
var (
	privateKeyPattern = regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:(?:\s|\\n)*[A-Za-z0-9+/=]{4,})+`)
	keyDataPattern    = regexp.MustCompile(`(client-key-data\\?"?: *\\?"?)[A-Za-z0-9+/=]+`)
	webTokenPattern   = regexp.MustCompile(`eyJ()[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*`)
	bearerPattern     = regexp.MustCompile(`(Bearer )[\w.:~+/=-]{16,}`)
	tokenStartPattern = regexp.MustCompile(`(token starting with )[a-zA-Z0-9]+`)
	importPattern     = regexp.MustCompile(`(/v3/import/)[a-zA-Z0-9]+`)
	bootstrapPattern  = regexp.MustCompile(`(Bootstrap Password: )[a-zA-Z0-9]+`)
)

// Hide replaces the secrets in a text. It also hides what it recognises by form: private keys, and service accounts' and Rancher's tokens.
func (s *Set) Hide(text string) string {
	return s.hide(text, true)
}

// HideValues is Hide for manifests. It hides only whole values, since a manifest may share single lines with a file in a Secret.
func (s *Set) HideValues(text string) string {
	return s.hide(text, false)
}

func (s *Set) hide(text string, withLines bool) string {
	// Hide by form first. A Secret may hold the very words that a pattern starts with, and hiding those would stop the match.
	for _, pattern := range []*regexp.Regexp{privateKeyPattern, keyDataPattern, webTokenPattern, bearerPattern, tokenStartPattern, importPattern, bootstrapPattern} {
		// Replacing copies the text, even if nothing matches.
		if pattern.MatchString(text) {
			text = pattern.ReplaceAllString(text, "${1}"+Mark)
		}
	}
	for _, secret := range s.sorted() {
		if withLines || !secret.isLine {
			text = strings.ReplaceAll(text, secret.text, Mark)
		}
	}
	return text
}

type entry struct {
	text   string
	isLine bool
}

func (s *Set) sorted() []entry {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.longestFirst == nil {
		for text, isLine := range s.texts {
			s.longestFirst = append(s.longestFirst, entry{text, isLine})
		}
		slices.SortFunc(s.longestFirst, func(a, b entry) int { return longestFirst(a.text, b.text) })
	}
	return s.longestFirst
}

// Has reports whether a value holds a secret, or is a part of one, as a password is of an address.
func (s *Set) Has(value string) bool {
	return s.Hide(value) != value || slices.ContainsFunc(s.sorted(), func(secret entry) bool { return strings.Contains(secret.text, value) })
}

// LongestPiece returns the longest part of a text that has no Mark in it.
func LongestPiece(text string) string {
	return slices.MaxFunc(strings.Split(text, Mark), func(a, b string) int { return len(a) - len(b) })
}
