package guest

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyTheListedPermissionsOfAWithheldRuleAreCutFromPods(t *testing.T) {
	g := NewWithT(t)
	rules := withheld{{"container_domain", "cert_t"}}
	g.Expect(rules.cutFrom("(allow container_domain cert_t (file (ioctl read getattr open)))")).To(Equal(
		"(allow gauntlet_rest_of_container_domain cert_t (file (ioctl read getattr open))) (allow container_domain cert_t (file (ioctl getattr)))"))
	g.Expect(rules.cutFrom("(allow container_domain cert_t (file (map)))")).To(Equal("(allow gauntlet_rest_of_container_domain cert_t (file (map)))"))
	for _, other := range []string{
		"(allow container_domain nfs_t (file (read)))", "(allow sshd_t cert_t (file (read)))",
		"(allow container_domain cert_t (filesystem (getattr)))", "(dontaudit container_domain cert_t (file (read)))",
	} {
		g.Expect(rules.cutFrom(other)).To(Equal(other))
	}
}
