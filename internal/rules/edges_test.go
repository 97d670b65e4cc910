package rules

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
)

func TestTheEdgesOfRefusals(t *testing.T) {
	const (
		psa      = `pods "a" is forbidden: violates PodSecurity "restricted:latest": `
		scc      = `pods "a" is forbidden: unable to validate against any security context constraint: `
		psp      = `pods "a" is forbidden: PodSecurityPolicy: unable to admit pod: `
		unusable = `provider "anyuid": Forbidden: not usable by user or serviceaccount`
		seccomp  = `pod.metadata.annotations[container.seccomp.security.alpha.kubernetes.io/web]: Forbidden: seccomp may not be set`
		kyverno  = `admission webhook "validate.kyverno.svc-fail" denied the request: `
	)
	for message, want := range map[string][]string{
		scc + "[]":                             {"scc/none-usable"},
		scc + "[" + unusable + ", and a hint]": {"scc/none-usable"},
		scc + "[new words]":                    {`scc/unknown "` + scc + `[new words]"`},
		scc + "[" + unusable + ", " + seccomp + ", spec.hostPID: Forbidden: no]": {"scc/hostPID", "scc/seccomp [web]"},
		psp + "[spec.hostPID: Forbidden: no spec.new: Forbidden: never]":         {"psp/hostPID", `psp/unknown "spec.new: Forbidden: never"`},

		kyverno + "\n  rule: with no policy": {`kyverno/unknown "` + kyverno + "\n  rule: with no policy" + `"`},
		`ValidatingAdmissionPolicy 'p' denied request: compilation error near ` + psa + "privileged (a)": {},
	} {
		NewWithT(t).Expect(described(FromRefusal(message, release.V(1, 30, 3)))).To(Equal(want), message)
	}
}

func TestWhatIsReadBackFromAMessage(t *testing.T) {
	g := NewWithT(t)
	const message = `pods "a" is forbidden: violates PodSecurity "restricted:v1.23": seccompProfile (first), privileged (own), seccompProfile (second)`
	g.Expect(fmt.Sprint(psa.PolicyIn(message))).To(Equal("restricted:v1.23true"))
	g.Expect(fmt.Sprint(psa.PolicyIn("exceeded quota"))).To(Equal("false"))
	for rule, want := range map[string]string{"seccompProfile_baseline": "first", "seccompProfile_restricted": "second", "privileged": "own", "hostPorts": ""} {
		g.Expect(psa.Detail(violation.Violation{Rule: rule, Message: message})).To(Equal(want))
	}
	g.Expect(psa.Detail(violation.Violation{Rule: "privileged", Message: "privileged (own)"})).To(Equal("own"))
	g.Expect(FromRefusal(message, release.Version{})).To(HaveEach(HaveField("Message", message)))

	const fields = "unable to admit pod: [spec.hostPID: Forbidden: one spec.hostIPC: Forbidden: two spec.hostPID: Forbidden: three]"
	g.Expect(fielderror.ErrorsAbout(violation.Violation{Rule: "hostPID", Message: fields})).To(HaveExactElements("spec.hostPID: Forbidden: one", HavePrefix("spec.hostPID: Forbidden: three")))

	g.Expect(cis.FromRKE2(`level=fatal msg="invalid value provided for --profile flag: \"x\""`)).To(ConsistOf(HaveField("Message", HaveSuffix(`flag: "x"`))))

	g.Expect(psa.IsRestrictedOnly(violation.Violation{Source: violation.SCC, Rule: "runAsUser"})).To(BeFalse())
	g.Expect(FromWarning("Validation failed for ValidatingAdmissionPolicy 'p': no", release.Version{})).To(ConsistOf(HaveField("Name()", "vap/p")))
}

func TestOnlyAFailedOperationIsARuntimeViolation(t *testing.T) {
	for line, count := range map[string]int{
		"mkdir /data/403 : read-only file system, status 403": 1,
		"the verdict: permission denied":                      0,
		"you cannot open it as a guest (permission denied)":   0,
	} {
		NewWithT(t).Expect(runtime.FromOutput("c", line)).To(HaveLen(count), line)
	}
}

func TestRecordsWithNoStampAreJoinedInTheKernelsOrder(t *testing.T) {
	g := NewWithT(t)
	const denial = "avc:  denied  { read } for scontext=u:r:a_t:s0 tcontext=u:r:b_t:s0 tclass=file pid="
	events := selinux.ParseAudit("plain text\n" + denial + "1\naudit[2]: AVC " + denial + "2\naudit[2]: AVC " + denial + "2\naudit[2]: SYSCALL pid=2 exit=-13(Denied)\n" +
		"audit: PATH name=\"dir\" nametype=PARENT\naudit: PATH name=\"new\" nametype=CREATE\naudit: PATH name=\"other\"\naudit[2]: SYSCALL pid=2\n")
	g.Expect(events).To(HaveExactElements(HaveLen(1), HaveLen(6), HaveLen(1)))
	g.Expect(events[1].IsEACCES()).To(BeTrue())
	g.Expect(events[1].Path().Fields).To(HaveKeyWithValue("name", "new"))
	g.Expect(events[2].Path()).To(BeZero())
	g.Expect(events[1].Text("SYSCALL")).To(Equal("audit[2]: SYSCALL pid=2 exit=-13(Denied)"))
	g.Expect(selinux.FromAudit("type=PROCTITLE msg=audit(1.2:3): " + denial + "1")).To(BeEmpty())
	g.Expect(selinux.FromAudit("avc:  denied  { } for scontext=u:r:a_t:s0 tcontext=u:r:b_t:s0 tclass=file")).To(ConsistOf(HaveField("Rule", violation.Unknown)))
}

func TestViolationsAreJoinedOnlyIfTheyAreTheSame(t *testing.T) {
	g := NewWithT(t)
	in := func(container, rule, message string) violation.Violation {
		return violation.Violation{Source: violation.Runtime, Rule: rule, Containers: []string{container}, Message: message}
	}
	joined := violation.JoinContainers([]violation.Violation{
		in("b", "x", "1"), in("a", "x", "2"), in("a", "x", "3"), in("a", "y", "4"), in("a", violation.Unknown, "5"), in("b", violation.Unknown, "5"), in("c", violation.Unknown, "6"),
	})
	g.Expect(joined).To(HaveExactElements(
		And(HaveField("Containers", []string{"a", "b"}), HaveField("Message", "1\n2")), HaveField("Rule", "y"), HaveField("Containers", []string{"a", "b"}), HaveField("Message", "6")))
	g.Expect(violation.Set([]violation.Violation{in("a", violation.Unknown, "1"), in("a", violation.Unknown, "2"), in("b", violation.Unknown, "2")})).To(HaveLen(3))
	g.Expect(violation.Violation{Source: violation.SELinux, Rule: "r", Workload: "w", Enforced: new(false), Diagnosis: &violation.Diagnosis{Cause: violation.FileModes}}.String()).To(
		Equal("selinux/r on w (not enforced) (diagnosis: file-modes)"))
}

func TestAnExplanationFitsItsRule(t *testing.T) {
	for want, one := range map[string]violation.Violation{
		"does not know":       {Source: violation.PSA, Rule: violation.Unknown},
		"may use any":         {Source: violation.SCC, Rule: fielderror.NoneUsable},
		"dontaudit":           {Source: violation.SELinux, Rule: selinux.SilentDenial},
		"SELinux denied":      {Source: violation.SELinux, Rule: "container_t:etc_t:file:write"},
		"permissive":          {Source: violation.SELinux, Rule: "container_t:etc_t:file:write", Enforced: new(false)},
		"kernel.panic":        {Source: violation.CIS, Rule: "sysctl:kernel.panic"},
		"supplemental groups": {Source: violation.SCC, Rule: "supplementalGroups"},
	} {
		NewWithT(t).Expect(Explain(one)).To(ContainSubstring(want))
	}
}

func TestSetCountsRepeatsOnce(t *testing.T) {
	repeated := []violation.Violation{
		{Source: violation.PSA, Rule: "privileged", Workload: "a/Pod/x", Message: "first"},
		{Source: violation.PSA, Rule: "privileged", Workload: "a/Pod/y"},
		{Source: violation.PSA, Rule: "privileged", Workload: "a/Pod/x", Message: "second"},
	}
	NewWithT(t).Expect(violation.Set(repeated)).To(Equal(repeated[:2]))
}
