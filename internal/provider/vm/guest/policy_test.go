package guest

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestACachedPolicyThatHasChangedIsNotUsed(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "policies", "key")
	writeCached(path, []byte("deny"))
	policy, isIntact := readCached(path)
	g.Expect(string(policy)).To(Equal("deny"))
	g.Expect(isIntact).To(BeTrue())

	g.Expect(os.WriteFile(path, []byte("allow"), 0o644)).To(Succeed())
	_, isIntact = readCached(path)
	g.Expect(isIntact).To(BeFalse())
}
