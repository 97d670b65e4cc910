package denial

import (
	"testing"

	. "github.com/onsi/gomega"
)

// A guest shows the other controls failing. These two need a kernel that denies too much, and an audit feed that is cut.
func TestAPodThatWroteNothingProvesNothing(t *testing.T) {
	g := NewWithT(t)
	silent := trial{output: "system_u:system_r:container_t:s0:c1,c2\n"}
	g.Expect(silent.proveAllowed(t.Context())).Error().To(MatchError(ContainSubstring("could not")))
	g.Expect(silent.proveDenied(t.Context())).Error().To(MatchError(ContainSubstring("would go unseen")))
}
