package yamlfile

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestJSONIsWrittenAsAPersonWould(t *testing.T) {
	g := NewWithT(t)
	node, err := FromJSON([]byte(`{"args": ["a", "off"], "name": "y", "apiVersion": "v1", "spec": {"spec": {"a": 1}}, "items": [{"spec": {}, "b": {}}, {"spec": []}]}`))
	g.Expect(err).NotTo(HaveOccurred())
	text, err := Encode(WithoutEmpty(node, "spec"))
	g.Expect(string(text), err).To(Equal(`apiVersion: v1
name: "y"
args: [a, "off"]
spec:
  spec:
    a: 1
items:
  - b: {}
  - spec: []
`))
}
