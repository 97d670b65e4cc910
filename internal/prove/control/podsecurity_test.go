package control

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

func TestOnlyPodSecuritysOwnChecksShowItsLevel(t *testing.T) {
	g := NewWithT(t)
	privileged := violation.Violation{Source: violation.PSA, Rule: "privileged"}
	root := violation.Violation{Source: violation.PSA, Rule: "runAsNonRoot"}
	g.Expect(levelShownBy([]violation.Violation{privileged, root})).To(Equal(admission.LevelRestricted))
	g.Expect(levelShownBy([]violation.Violation{privileged})).To(Equal(admission.LevelBaseline))
	g.Expect(levelShownBy([]violation.Violation{root})).To(Equal(admission.LevelPrivileged))
	g.Expect(levelShownBy([]violation.Violation{{Source: violation.PSP, Rule: "privileged"}})).To(Equal(admission.LevelPrivileged))
}
