package manifest

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{cleanPod, "---\n" + cleanPod + "  <<: &a {b: [1]}\n  c: *a\n...\n", `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"\ud83d\ude00"}}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		objects, err := Read("f", []byte(text))
		if err != nil {
			g.Expect(err.Error()).To(HavePrefix("f:"))
			return
		}
		for _, object := range objects {
			g.Expect(strings.Trim(object.ID(), "/")).NotTo(BeEmpty())
			g.Expect(object.Redacted().Body.MarshalJSON()).NotTo(BeEmpty())
		}
		if combined, err := Combine(Bundle{Objects: objects}); err == nil {
			g.Expect(combined).NotTo(BeEmpty())
		}
	})
}
