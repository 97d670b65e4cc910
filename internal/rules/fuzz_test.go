package rules

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
)

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{
		`pods "a" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true (pod or containers "a", "b" must set securityContext.runAsNonRoot=true), host namespaces (hostPID=true)`,
		`pods "a" is forbidden: unable to validate against any security context constraint: [provider restricted: .spec.securityContext.fsGroup: Invalid value: []int64{1}: 1 is not an allowed group]`,
		`pods "a" is forbidden: PodSecurityPolicy: unable to admit pod: [spec.containers[0].securityContext.privileged: Invalid value: true: Privileged containers are not allowed]`,
		`admission webhook "validation.gatekeeper.sh" denied the request: [must-have] no label`,
		"admission webhook \"validate.kyverno.svc-fail\" denied the request: \n\nresource Pod/a/b was blocked due to the following policies\n\npolicy:\n  rule: no",
		`pods "a" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no`,
		`type=AVC msg=audit(1.2:3): avc:  denied  { read open } for  pid=6 comm=776562 scontext=u:r:container_t:s0 tcontext=u:object_r:cert_t:s0 tclass=file permissive=0`,
		`level=fatal msg="invalid kernel parameter value kernel.panic=0 - expected 10"`,
		`level=fatal msg=""`,
		"FATA[0000] ",
		"container has runAsNonRoot and image will run as root\nmkdir /a: read-only file system",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, found := range slices.Concat(
			FromRefusal(text, release.V(1, 22, 4)), FromRefusal(text, release.V(1, 34, 3)), selinux.FromAudit(text),
			kubelet.FromMessage(text), cis.FromNodeStart(text), runtime.FromOutput("c", text),
		) {
			g := NewWithT(t)
			g.Expect(found).To(And(HaveField("Source", BeElementOf(Sources())), HaveField("Rule", Not(BeEmpty())), HaveField("Message", Not(BeEmpty()))))
			g.Expect(slices.IsSorted(found.Containers)).To(BeTrue())
			g.Expect(Explain(found)).NotTo(BeEmpty())
		}
	})
}
