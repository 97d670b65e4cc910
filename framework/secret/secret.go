// Package secret keeps tokens, keys and the data of Secrets out of all that a run writes.
package secret

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Set is the texts to hide. The zero value is ready, and safe for concurrent use.
type Set struct {
	mutex sync.Mutex
	texts map[string]bool
	// longestFirst is nil after a change.
	longestFirst []string
}

const (
	hidden = "REDACTED"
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
		s.add(minPartLength, key, secret[:len(secret)/2])
	}
}

// addValue adds the forms in which a value is stored, quoted in an error, or printed line by line.
func (s *Set) addValue(value string) {
	trimmed := strings.TrimSpace(value)
	if len(trimmed) < minLength {
		return
	}
	quoted := strconv.Quote(trimmed)
	s.add(minLength, trimmed, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value)))
	s.add(minLineLength, strings.Split(trimmed, "\n")...)
}

func (s *Set) add(shortest int, forms ...string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.texts == nil {
		s.texts = map[string]bool{}
	}
	for _, form := range forms {
		if form = strings.TrimSpace(form); len(form) >= shortest && !s.texts[form] {
			s.texts[form], s.longestFirst = true, nil
		}
	}
}

// Each of these starts with plain text, which keeps the search quick. Its first group stays.
var (
	privateKeyPattern = regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:(?:\s|\\n)*[A-Za-z0-9+/=]{4,})+`)
	keyDataPattern    = regexp.MustCompile(`(client-key-data\\?"?: *\\?"?)[A-Za-z0-9+/=]+`)
	webTokenPattern   = regexp.MustCompile(`eyJ()[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*`)
	bearerPattern     = regexp.MustCompile(`(Bearer )[\w.:~+/=-]{16,}`)
	tokenStartPattern = regexp.MustCompile(`(token starting with )[a-zA-Z0-9]+`)
	importPattern     = regexp.MustCompile(`(/v3/import/)[a-zA-Z0-9]+`)
	bootstrapPattern  = regexp.MustCompile(`(Bootstrap Password: )[a-zA-Z0-9]+`)
)

// Hide also hides what it has not been given and knows by its form: private keys, service accounts' tokens, and those of Rancher.
func (s *Set) Hide(text string) string {
	for _, secret := range s.sorted() {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	for _, pattern := range []*regexp.Regexp{privateKeyPattern, keyDataPattern, webTokenPattern, bearerPattern, tokenStartPattern, importPattern, bootstrapPattern} {
		text = pattern.ReplaceAllString(text, "${1}"+hidden)
	}
	return text
}

func (s *Set) sorted() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.longestFirst == nil {
		s.longestFirst = slices.Sorted(maps.Keys(s.texts))
		slices.SortStableFunc(s.longestFirst, func(a, b string) int { return len(b) - len(a) })
	}
	return s.longestFirst
}

var settingPattern = regexp.MustCompile(`=[^,=]*(?:,|$)`)

// HideSettings is Hide for a list of KEY=VALUE. It also hides a value that is only a part of a secret, as a password is of an address.
func (s *Set) HideSettings(list string) string {
	return settingPattern.ReplaceAllStringFunc(s.Hide(list), func(setting string) string {
		value := strings.Trim(setting, "=,")
		if len(value) >= minLength && slices.ContainsFunc(s.sorted(), func(secret string) bool { return strings.Contains(secret, value) }) {
			return strings.Replace(setting, value, hidden, 1)
		}
		return setting
	})
}
