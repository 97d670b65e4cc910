package rancher

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Secrets are the tokens and passwords that must reach no log or artifact. The zero value is ready, and safe for concurrent use.
type Secrets struct {
	mutex sync.Mutex
	texts []string
}

const (
	hidden = "REDACTED"
	// A shorter text would be found in words that have nothing to do with it.
	minSecretLength = 8
)

// Add also adds the forms in which Rancher's programs print and store a token.
func (s *Secrets) Add(secrets ...string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, secret := range secrets {
		// An API key is NAME:SECRET.
		_, key, _ := strings.Cut(secret, ":")
		for _, form := range []string{secret, key, secret[:len(secret)/2], base64.StdEncoding.EncodeToString([]byte(secret))} {
			if len(form) >= minSecretLength && !slices.Contains(s.texts, form) {
				s.texts = append(s.texts, form)
			}
		}
	}
	slices.SortFunc(s.texts, func(a, b string) int { return len(b) - len(a) })
}

// AddFrom adds the token of an import manifest that is among the objects.
func (s *Secrets) AddFrom(objects []manifest.Object) {
	for _, object := range objects {
		if object.GroupKind().String() == "Secret" && strings.HasPrefix(object.Body.GetName(), "cattle-credentials") {
			// The server refuses one that does not decode.
			token, _ := base64.StdEncoding.DecodeString(object.Text("data", "token"))
			s.Add(string(token), object.Text("stringData", "token"))
		}
	}
}

var printedTokenPattern = regexp.MustCompile(`(token starting with |/v3/import/|Bootstrap Password: )[a-zA-Z0-9]+`)

// Hide also hides a token that it has not been given, where Rancher's programs are known to print one.
func (s *Secrets) Hide(text string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, secret := range s.texts {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	return printedTokenPattern.ReplaceAllString(text, "${1}"+hidden)
}
