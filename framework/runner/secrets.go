package runner

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// saveText writes a file of evidence.
func (s *Session) saveText(path, text string) error {
	return os.WriteFile(path, []byte(s.secrets.Hide(text)), 0o644)
}

var jsonStringPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withoutSecrets goes through every text of a result, since any reason or message may quote a container's log.
func (s *Session) withoutSecrets(outcome result.Result) result.Result {
	encoded, err := json.Marshal(outcome)
	cleaned := jsonStringPattern.ReplaceAllFunc(encoded, func(literal []byte) []byte {
		var text string
		err = errors.Join(err, json.Unmarshal(literal, &text))
		literal, _ = json.Marshal(s.secrets.Hide(text)) // a string always encodes
		return literal
	})
	if err == nil && bytes.Equal(cleaned, encoded) {
		return outcome
	}
	var hidden result.Result
	if err = errors.Join(err, json.Unmarshal(cleaned, &hidden)); err != nil {
		return result.Result{ID: outcome.ID, Scenario: outcome.Scenario, Case: outcome.Case}.Ended(result.Error, "hiding tokens in the result: "+err.Error())
	}
	// A password may be a word that a name has too.
	hidden.ID, hidden.Scenario, hidden.Case, hidden.Artifacts = outcome.ID, outcome.Scenario, outcome.Case, outcome.Artifacts
	return hidden
}
