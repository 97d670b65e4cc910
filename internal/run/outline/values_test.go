package outline

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAValueIsHiddenWhereverItCanBeToldFromTheMessage(t *testing.T) {
	g := NewWithT(t)
	var values Values
	values.AddSettings(json.RawMessage(`{"a": "hunter22", "b": "4711", "c": "x!z", "d": "operator", "e": "30s", "f": "true", "g": "a b", "h": "server", "i": "pod", "j": "an7Q"}`))
	for message, hidden := range map[string]string{
		"glued xan7Q_":                            "glued xREDACTED_",
		"no prefixhunter22 here":                  "no prefixREDACTED here",
		"the pin 4711. Not 47110, but pin=4711":   "the pin REDACTED. Not 47110, but pin=REDACTED",
		`Invalid value: "x!z"`:                    `Invalid value: "REDACTED"`,
		`Invalid value: "a b"`:                    `Invalid value: "REDACTED"`,
		`no operator: Invalid value: "operator"`:  `no operator: Invalid value: "REDACTED"`,
		"the apiserver and the server had a part": "the apiserver and the server had a part",
		"the pod must set a=true within 30s":      "the pod must set a=true within 30s",
	} {
		g.Expect(values.Hide(message)).To(Equal(hidden))
	}
}
