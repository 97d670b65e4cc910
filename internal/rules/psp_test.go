package rules

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

func TestPSPRefusals(t *testing.T) {
	const opening = `pods "p-" is forbidden: PodSecurityPolicy: unable to admit pod: `
	for message, want := range map[string][]string{
		opening + `[]`: {"psp/none-usable"},
		`pods "p" is forbidden: no providers available to validate pod request`: {"psp/none-usable"},
		`pods "p" is forbidden: unable to validate against any pod security policy: [spec.securityContext.hostPID: Invalid value: true: Host PID is not allowed to be used]`: {
			"psp/hostPID",
		},
		opening + `[spec.volumes[0]: Invalid value: "hostPath": hostPath volumes are not allowed to be used ` +
			`spec.containers[0].securityContext.capabilities.add: Invalid value: "BPF": capability may not be added ` +
			`spec.containers[1].securityContext.runAsNonRoot: Invalid value: false: must be true]`: {
			"psp/capabilities", "psp/runAsUser", "psp/volumes",
		},
		opening + `[pod.metadata.annotations[container.seccomp.security.alpha.kubernetes.io/privileged]: Forbidden: seccomp may not be set]`: {
			"psp/seccomp",
		},
		opening + `[spec.containers[0].securityContext.procMount: Invalid value: "Unmasked": not allowed spec.securityContext.hostIPC: Invalid value: true: no]`: {
			"psp/hostIPC", `psp/unknown "spec.containers[0].securityContext.procMount: Invalid value: "Unmasked": not allowed"`,
		},
	} {
		NewWithT(t).Expect(described(FromRefusal(message, release.V(1, 21, 0)))).To(Equal(want), message)
	}
}
