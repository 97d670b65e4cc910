package suggest

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestNearest(t *testing.T) {
	valid := []string{"privileged", "runAsNonRoot", "runAsUser", "seccompProfile_restricted", "sysctls"}
	for typed, want := range map[string]string{
		"priviledged":  "privileged",
		"RUNASNONROOT": "runAsNonRoot",
		"runAsUser=0":  "runAsUser",
		"seccomp":      "seccompProfile_restricted",
	} {
		NewWithT(t).Expect(nearest(typed, valid)).To(Equal(want), typed)
	}
}
