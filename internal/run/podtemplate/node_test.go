package podtemplate

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestNodeFor(t *testing.T) {
	terms := func(list string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " + list + "}}}"
	}
	const contradiction = "{matchExpressions: [{key: a, operator: Exists}, {key: a, operator: DoesNotExist}]}"
	for text, possible := range map[string]bool{
		"{}": true,
		"nodeSelector: {kubernetes.io/os: windows, disk: ssd}":                                                          true,
		terms("[{matchExpressions: [{key: a, operator: In, values: [b, c]}, {key: a, operator: NotIn, values: [b]}]}]"): true,
		terms("[{matchExpressions: [{key: a, operator: Exists}, {key: kubernetes.io/os, operator: DoesNotExist}]}]"):    true,
		terms("[{matchExpressions: [{key: a, operator: Gt, values: ['3']}, {key: b, operator: Lt, values: ['3']}]}]"):   true,
		terms("[{matchFields: [{key: metadata.name, operator: In, values: [named]}]}]"):                                 true,
		terms("[" + contradiction + ", {matchExpressions: [{key: b, operator: Exists}]}]"):                              true,
		terms("[" + contradiction + "]"): false,
		"nodeSelector: {a: b}\n" + terms("[{matchExpressions: [{key: a, operator: NotIn, values: [b]}]}]"): false,
	} {
		g := NewWithT(t)
		var spec corev1.PodSpec
		g.Expect(yaml.UnmarshalStrict([]byte(text), &spec)).To(Succeed())
		_, found := NodeFor(spec, "node")
		g.Expect(found).To(Equal(possible), text)
	}
}
