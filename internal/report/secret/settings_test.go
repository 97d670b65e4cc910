package secret_test

import (
	"encoding/json"
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

func TestATemplatesOwnTextHasNoGivenValueInAnyForm(t *testing.T) {
	given := []json.RawMessage{[]byte(`{"a": "x7qz", "b": {"c": ["root", "my pw"]}}`)}
	err := secret.HideSettings(errors.New("execution error at (root/a.yaml:1:2): -px7qz X7QZ eDdxeg== root, my pw"), given, nil)
	NewWithT(t).Expect(err).To(MatchError("execution error at (root/a.yaml:1:2): -pREDACTED REDACTED REDACTED REDACTED, REDACTED"))
}
