package manifest_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{cleanPod, "---\n" + cleanPod + "  <<: &a {b: [1]}\n  c: *a\n...\n", `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"\ud83d\ude00"}}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		objects, err := manifest.Read("f", []byte(text))
		if err != nil {
			g.Expect(err.Error()).To(HavePrefix("f:"))
			return
		}
		for _, object := range objects {
			g.Expect(strings.Trim(object.ID(), "/")).NotTo(BeEmpty())
			g.Expect(secret.Redacted(object).Body.MarshalJSON()).NotTo(BeEmpty())
		}
		if combined, err := manifest.Combine(manifest.Bundle{Objects: objects}); err == nil {
			g.Expect(combined).NotTo(BeEmpty())
		}
	})
}
