package guest

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func readHost(t *testing.T, files map[string]string) (basePolicy, error) {
	found := newHostPolicy()
	NewWithT(t).Expect(walkFiles(testenv.WriteFiles(t, files), found.add)).To(Succeed())
	return found.finish()
}

func TestAStoreGivesTheModulesAndSettingsThatAreInForce(t *testing.T) {
	g := NewWithT(t)
	base, err := readHost(t, map[string]string{
		"active/modules/100/base/cil": "base", "active/modules/100/base/hll": "package", "active/modules/100/container/cil": "the distribution's",
		"active/modules/200/container/cil": "the package's", "previous/modules/400/container/cil": "removed since",
		"active/modules/100/off/cil": "off", "active/modules/disabled/off": "", "site.cil": "site",
		"active/booleans.local": "# set by hand\r\ncontainer_read_certs=1\r\nvirt_use_nfs=0\r\n", "active/file_contexts.local": "/data x", "active/file_contexts": "derived",
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(base.modules).To(HaveExactElements(
		HaveField("Content", BeEquivalentTo("base")), HaveField("Content", BeEquivalentTo("the package's")), HaveField("Content", BeEquivalentTo("site"))))
	g.Expect(base.beside).To(Equal(map[string]string{".local": "/data x"}))
	g.Expect(base.edit("(boolean container_read_certs false)(boolean virt_use_nfs true)")).To(Equal("(boolean container_read_certs true)(boolean virt_use_nfs false)"))

	g.Expect(readHost(t, map[string]string{"base.pp": "base"})).Error().To(MatchError(ContainSubstring("container-selinux")))
}

func TestATypeCanTakeTheNameThatAnotherGivesUp(t *testing.T) {
	g := NewWithT(t)
	policy := basePolicy{typeNames: map[string]string{"a_t": "b_t", "b_t": "c_t"}}
	g.Expect(policy.edit("(typealias c_t)\n(typealiasactual c_t b_t)\n(allow a_t b_t x_a_t)\n")).To(Equal("(allow b_t c_t x_a_t)\n"))
	g.Expect(policy.aliases()).To(Equal("(typealias a_t)\n(typealiasactual a_t b_t)\n"))
}
