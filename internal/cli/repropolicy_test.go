package cli

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAReproductionBreaksThePolicyAsTheReportDoes(t *testing.T) {
	const refusal = `pods "db" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'p' denied request: `
	w := newWorkplace(t, map[string]string{"policy.yaml": `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
  - {expression: "!has(object.spec.hostNetwork)", message: hostNetwork must be unset}
  - {expression: "!has(object.spec.hostIPC)", message: Host namespaces are not shared}
  - {expression: "object.metadata.name != 'web'", message: every pod needs a team}
  - {expression: "object.metadata.name != 'web'", message: images must come from our registry}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: p}
spec: {policyName: p, validationActions: [Deny]}
`})
	ticket := refusal + "Host namespaces are not shared\n\n" + `pods "web"` + refusal[len(`pods "db"`):] + "images must come from our registry\nLog in with Hunter2Secret\n"
	w.Expect(w.runWith(ticket, "repro", "-", "--policy", "policy.yaml")).To(And(ends(1, "our registry ...\n"), ends(1, "every pod needs a team")))
	w.Expect(w.onlyResult().Missing).To(ConsistOf(HaveField("Workload", "app/Pod/web")))
	w.expectNoFileHas("artifacts", "Hunter2")
}
