package repro_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/repro"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

const (
	forbidden    = `pods "web" is forbidden: `
	atBaseline   = forbidden + `violates PodSecurity "baseline:latest": `
	atRestricted = forbidden + `violates PodSecurity "restricted:latest": `
	bySCC        = forbidden + `unable to validate against any security context constraint: `
	uid          = `provider restricted-v2: .containers[0].runAsUser: Invalid value: 2000: must be in the ranges: [1000880000, 1000889999]`
	byVAP        = forbidden + `ValidatingAdmissionPolicy 'p' with binding 'p' denied request: `
	byGatekeeper = `admission webhook "validation.gatekeeper.sh" denied the request: [p] `
	byKyverno    = "admission webhook \"validate.kyverno.svc-fail\" denied the request: \n\nresource Pod/app/web was blocked due to the following policies \n\np:\n  r: "
	secretLine   = "\nYou can log in with admin / Hunter2Secret"

	policies = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: p}
spec:
  validations:
  - {expression: "!has(object.spec.hostNetwork)", message: hostNetwork must be unset}
  - {expression: "!has(object.spec.hostPID)", message: hostNetwork must be unset and so must its like}
  - {expression: "!has(object.spec.hostIPC)", message: "Sharing the host namespaces is disallowed: hostIPC must be unset"}
  - {expression: "!has(object.spec.hostIPC)", message: Ask the platform team first}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Limits
metadata: {name: p}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: limits}
spec:
  crd: {spec: {names: {kind: Limits}}}
  targets:
  - rego: 'msg := sprintf("container <%v> has no resource limits", [c.name])'
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  rules:
  - {name: r, validate: {message: "hostNetwork, hostIPC and hostPID must be unset."}}
`
)

func withPolicies(t *testing.T, text string) repro.Reproduction {
	t.Helper()
	g := NewWithT(t)
	objects, err := manifest.Read("policies.yaml", []byte(policies))
	g.Expect(err).NotTo(HaveOccurred())
	found, err := triage.Scan(strings.NewReader(text), nil)
	g.Expect(err).NotTo(HaveOccurred())
	return repro.Build(found, repro.Options{Name: "n", Namespace: "n", Policies: objects})
}

func violationsIn(message string) []violation.Violation {
	return append(rules.FromRefusal(message, release.Version{}), kubelet.FromMessage(message)...)
}

// judged returns the answer for the user's own workload, if the cluster refuses that with a message.
func judged(t *testing.T, ticket, message string) result.Result {
	t.Helper()
	trials, _ := withPolicies(t, ticket).Trials()
	checked := result.Result{}.Ended(result.Fail, "refused")
	checked.Violations = violation.On("n/Deployment/mine", violationsIn(message))
	NewWithT(t).Expect(checked.Violations).NotTo(BeEmpty(), message)
	return trials[0].Judge(checked)
}

// amended returns the answer for the made-up workload, if its case passes with a message.
func amended(built repro.Reproduction, message string) result.Result {
	outcome := result.Result{Case: "as-reported"}.Ended(result.Pass, "")
	outcome.Violations = violation.On(built.Cases[0].Expected()[0].Workload, violationsIn(message))
	return built.Amend(outcome)
}

func TestAPolicyMustRefuseForTheReportsReason(t *testing.T) {
	const (
		shared   = `'validation error: hostNetwork, hostIPC and hostPID must be unset. rule r failed at path %s'`
		security = `Validation rule 'r' failed. It violates PodSecurity "baseline:latest": `
	)
	for _, one := range []struct {
		ticket, cluster string
		want            result.Verdict
	}{
		{byVAP + "images must come from a.example", byVAP + "every pod needs the label team", result.Fail},
		{byVAP + "hostNetwork must\nbe unset" + secretLine, byVAP + "hostNetwork must be unset", result.Pass},
		{byVAP + "hostNetwork must be unset and so must its like", byVAP + "hostNetwork must be unset", result.Fail},
		{byVAP + "hostNetwork must be unset", byVAP + "hostNetwork must be unset and so must its like", result.Fail},
		{byVAP + "hostNetwork mu...", byVAP + "hostNetwork must be unset", result.Pass},
		{byVAP + "hostIPC mu...", byVAP + "hostNetwork must be unset", result.Fail},
		{byVAP + "The uid may not be 10", byVAP + "The uid may not be 1", result.Fail},
		{byVAP + "Not here.", byVAP + "Not here. See the wiki.", result.Pass},
		{byGatekeeper + "container <db> has no resource limits", byGatekeeper + "container <a> has no resource limits", result.Pass},
		{byGatekeeper + "container <db> has no resource limits", byGatekeeper + "container <db> has no cpu limit", result.Fail},
		{byGatekeeper + "initContainer <db> has an invalid image repo <a/b:1>, allowed are [c]", byGatekeeper + "container <a> has an invalid image repo <d>, allowed are [c]", result.Pass},
		{byGatekeeper + `you must provide labels: {"owner"}`, byGatekeeper + `you must provide labels: {"team"}`, result.Fail},
		{
			byGatekeeper + `Privileged container is not allowed: db, securityContext: {"privileged": true}`,
			byGatekeeper + `Privileged container is not allowed: a, securityContext: {"capabilities": {"drop": ["ALL"]}, "privileged": true}`, result.Pass,
		},
		{
			byGatekeeper + `HostPath volume {"hostPath": {"path": "/a"}, "name": "a"} is not allowed, pod: db-0. Allowed path: [{"pathPrefix": "/c"}]`,
			byGatekeeper + `HostPath volume {"hostPath": {"path": "/b"}, "name": "b"} is not allowed, pod: a. Allowed path: [{"pathPrefix": "/c"}]`, result.Pass,
		},
		{byKyverno + fmt.Sprintf(shared, "/spec/hostIPC/"), byKyverno + fmt.Sprintf(shared, "/spec/template/spec/hostIPC/"), result.Pass},
		{byKyverno + fmt.Sprintf(shared, "/spec/hostIPC/"), byKyverno + fmt.Sprintf(shared, "/spec/hostPID/"), result.Fail},
		{byKyverno + fmt.Sprintf(shared, "/spec/initContainers/2/a/"), byKyverno + fmt.Sprintf(shared, "/spec/containers/0/a/b/"), result.Pass},
		{"policy p/r fail: validation error: No owner.", byKyverno + "'validation error: No team.'", result.Fail},
		{"policy p/r fail: validation error: No owner.", byKyverno + "'validation error: No owner.'", result.Pass},
		{
			byKyverno + security + "({Allowed:false ForbiddenReason:host namespaces ForbiddenDetail:hostPID=true})",
			byKyverno + security + "(Forbidden reason: host namespaces, field error list: [spec.hostPID is forbidden])", result.Pass,
		},
		{
			byKyverno + security + "({Allowed:false ForbiddenReason:host namespaces ForbiddenDetail:hostPID=true})",
			byKyverno + security + "(Forbidden reason: host namespaces, field error list: [spec.hostIPC is forbidden])", result.Fail,
		},
	} {
		for _, answer := range []result.Result{judged(t, one.ticket, one.cluster), amended(withPolicies(t, one.ticket), one.cluster)} {
			g := NewWithT(t)
			g.Expect(answer.Verdict).To(Equal(one.want), one.ticket)
			g.Expect(strings.Contains(answer.Reason, "\nthe report:  ") && strings.Contains(answer.Reason, "\nthe cluster: ")).To(Equal(one.want == result.Fail), answer.Reason)
		}
	}
}

func TestAPolicyMayPrintTheWorkloadsNamesAnywhere(t *testing.T) {
	built := withPolicies(t, byVAP+"db-0: corp.example/db:1 may not run")
	image := built.Cases[0].Workloads[0].Template.Spec.Containers[0].Image
	g := NewWithT(t)
	g.Expect(amended(built, byVAP+"web: "+image+" may not run").Verdict).To(Equal(result.Pass))
	g.Expect(amended(built, byVAP+"web: "+image+" has no owner").Verdict).To(Equal(result.Fail))
}

func TestAReportWithoutThePolicysMessageSaysSo(t *testing.T) {
	for _, ticket := range []string{byVAP + "...", `event_type=violation constraint_name=p kind=Pod`} {
		message := map[bool]string{true: byVAP, false: byGatekeeper}[strings.HasPrefix(ticket, byVAP)] + "no"
		for _, answer := range []result.Result{judged(t, ticket, message), amended(withPolicies(t, ticket), message)} {
			NewWithT(t).Expect(answer.NotChecked).To(ContainElement(HaveField("Reason", ContainSubstring("lacks the policy's own message"))), ticket)
		}
	}
}

func TestThePodDoesOnlyWhatThePolicysMessageIsAbout(t *testing.T) {
	for ticket, expected := range map[string]string{
		byVAP + "Sharing the host namespaces is disallowed: hostIPC must be unset":                                             "Sharing the host namespaces is disallowed: hostIPC must be unset",
		byVAP + "Ask the platform team first" + secretLine:                                                                     "Ask the platform team first",
		byKyverno + `'validation error: hostNetwork, hostIPC and hostPID must be unset. rule r failed at path /spec/hostIPC/'`: "hostNetwork, hostIPC and hostPID must be unset.",
	} {
		g := NewWithT(t)
		w := withPolicies(t, ticket).Cases[0].Workloads[0]
		g.Expect(w.Template.Spec).To(And(HaveField("HostIPC", true), HaveField("HostPID", false), HaveField("HostNetwork", false)), ticket)
		g.Expect(w.Cure.Summary).To(Equal("use the pod's own IPC"))
		g.Expect(w.Details).To(ConsistOf(ConsistOf(expected)))
	}
	NewWithT(t).Expect(withPolicies(t, byGatekeeper+"container <db> has no resource limits").Cases[0].Workloads[0].Details).To(ConsistOf(ConsistOf("has no resource limits")))
}

// valuePairs has messages with a place for a value, and two values for each.
func valuePairs() map[string][2]string {
	return map[string][2]string{
		atBaseline + `non-default capabilities (container "a" must not include "%s" in securityContext.capabilities.add)`:              {"SYS_ADMIN", "NET_RAW"},
		atBaseline + `hostPort (container "a" uses hostPort %s)`:                                                                       {"80", "8080"},
		atBaseline + `host namespaces (%s=true)`:                                                                                       {"hostPID", "hostNetwork"},
		atBaseline + `forbidden sysctls (%s)`:                                                                                          {"kernel.msgmax", "kernel.sem"},
		atBaseline + `hostPath volumes (volume "%s")`:                                                                                  {"socket", "logs"},
		atBaseline + `seLinuxOptions (pod set forbidden securityContext.seLinuxOptions: %s)`:                                           {`type "spc_t"`, "user may not be set"},
		atRestricted + `restricted volume types (volume "a" uses restricted volume type "%s")`:                                         {"nfs", "iscsi"},
		bySCC + `provider restricted-v2: .containers[0].capabilities.add: Invalid value: "%s": capability may not be added`:            {"NET_ADMIN", "SYS_ADMIN"},
		bySCC + strings.Replace(uid, "2000", "%s", 1):                                                                                  {"2000", "200"},
		bySCC + `pod.spec.securityContext.sysctls[0]: Forbidden: unsafe sysctl "%s" is not allowed`:                                    {"kernel.msgmax", "kernel.sem"},
		`forbidden sysctl: "%s" not allowlisted`:                                                                                       {"kernel.msgmax", "kernel.sem"},
		`cannot load seccomp profile "/var/lib/kubelet/seccomp/%[1]s": open /var/lib/kubelet/seccomp/%[1]s: no such file or directory`: {"a.json", "b.json"},
		`container has runAsNonRoot and image has non-numeric user (%s), cannot verify user is non-root`:                               {"nobody", "www"},
		`container%s`: {" has runAsNonRoot and image will run as root", "'s runAsUser breaks non-root policy"},
	}
}

func TestYourOwnWorkloadMustBeRefusedForTheSameValues(t *testing.T) {
	g := NewWithT(t)
	for form, values := range valuePairs() {
		ticket := fmt.Sprintf(form, values[0])
		g.Expect(judged(t, ticket, ticket).Verdict).To(Equal(result.Pass), ticket)
		g.Expect(judged(t, ticket, fmt.Sprintf(form, values[1]))).To(And(HaveField("Verdict", result.Fail), HaveField("Reason", ContainSubstring("the report:  "+ticket))), ticket)
	}
	const port = atBaseline + `hostPort (container "a" uses hostPort`
	g.Expect(judged(t, port+" 80)", port+"s 53, 80)").Verdict).To(Equal(result.Pass))
	g.Expect(judged(t, port+" 91...", port+" 9100)").Verdict).To(Equal(result.Pass))
	g.Expect(judged(t, port+" 91...", port+" 53)").Verdict).To(Equal(result.Fail))
}

func workloadsOf(built repro.Reproduction) (all []repro.Workload) {
	for _, c := range built.Cases {
		all = append(all, c.Workloads...)
	}
	return all
}

func TestOtherValuesMakeAnotherWorkloadAndRepeatsDoNot(t *testing.T) {
	forms := valuePairs()
	forms[byVAP+"%s must be unset"] = [2]string{"hostIPC", "hostNetwork"}
	forms[byGatekeeper+"container <a> has no %s limit"] = [2]string{"cpu", "memory"}
	for form, values := range forms {
		var text string
		for i, pod := range []string{"vpn-6b7f9c5d8f-h2xkq", "backup-0", "vpn-6b7f9c5d8f-x7k2p", "backup-1"} {
			text += fmt.Sprintf("2024-05-01T10:00:0%dZ %s\n", i, strings.Replace(fmt.Sprintf(form, values[i%2]), "web", pod, 1)) + "Warning  Unhealthy\n"
		}
		g := NewWithT(t)
		found, err := triage.Scan(strings.NewReader(text), nil)
		g.Expect(found.Findings(), err).To(HaveExactElements(HaveField("Line", 1), HaveField("Line", 3)), text)
		g.Expect(workloadsOf(withPolicies(t, text))).To(HaveLen(2), text)
	}
	NewWithT(t).Expect(workloadsOf(withPolicies(t, byVAP+"hostIPC must be unset\n"+byVAP+"hostIPC must be unset\nAny idea?"))).To(HaveLen(1))
}

func TestTheLineAfterACutReachesNoFile(t *testing.T) {
	messages := []string{
		bySCC + uid,
		bySCC + `[` + uid + `, spec.volumes[0]: Invalid value: "hostPath": hostPath volumes are not allowed to be used]`,
		atBaseline + `forbidden sysctls (kernel.msgmax), hostPath volumes (volume "a")`,
		byVAP + "hostNetwork must be unset",
	}
	for _, message := range messages {
		for length := len(message) - 35; length <= len(message); length++ {
			g := NewWithT(t)
			ticket := message[:length] + secretLine
			built := withPolicies(t, ticket)
			if len(built.Cases) == 0 {
				continue
			}
			files, err := built.Files()
			g.Expect(strings.ToLower(fmt.Sprintf("%s", files)), err).NotTo(ContainSubstring("hunter2"), ticket)
			g.Expect(fmt.Sprint(judged(t, ticket, strings.NewReplacer("2000", "3", "kernel", "vm", "hostNetwork", "x").Replace(message)).Reason)).NotTo(ContainSubstring("Hunter2"), ticket)
			if !strings.HasPrefix(message, byVAP) {
				g.Expect(amended(built, message).Verdict).To(Equal(result.Pass), ticket)
			}
		}
	}
}

func TestAnErrorOfAnSCCInOtherWordsFailsAndIsNotQuoted(t *testing.T) {
	g := NewWithT(t)
	built := withPolicies(t, bySCC+uid[:len(uid)-29]+" log in with Hunter2Secret")
	files, err := built.Files()
	g.Expect(string(files[repro.ScenarioFile]), err).NotTo(ContainSubstring("Hunter2"))
	g.Expect(amended(built, bySCC+uid)).To(And(HaveField("Verdict", result.Fail), HaveField("Reason", ContainSubstring("2000: must be in the ran ...\nthe cluster: "))))

	built = withPolicies(t, bySCC+"["+strings.Replace(uid, " [1", "\nI0412 10:00:01.1 connecting to db://app:Hunter2Secret@db\n[1", 1)+`, provider "a": Forbidden: not usable by user or serviceaccount]`)
	g.Expect(workloadsOf(built)).To(ConsistOf(And(HaveField("IsCut", true), HaveField("Expected", ConsistOf(HaveField("Message", ContainSubstring(`must be in the ranges:, provider "a"`)))))))
}

func TestACutRefusalIsPartOfAnotherOnlyForTheSameWorkloadAndLevel(t *testing.T) {
	refusal := func(pod, level, reasons string) string {
		return fmt.Sprintf("pods %q is forbidden: violates PodSecurity \"%s:latest\": %s\n\n", pod, level, reasons)
	}
	const hostPID = "host namespaces (hostPID=true)"
	whole := refusal("web-6d9c7b58f4-h2xkq", "restricted", hostPID) + refusal("db-0", "restricted", hostPID)
	for cut, omitted := range map[string]int{
		refusal("web-6d9c7b58f4-x7k2p", "restricted", "..."): 0,
		refusal("db-1", "restricted", "..."):                 0,
		refusal("web-6d9c7b58f4-x7k2p", "baseline", "..."):   1,
		refusal("agent-x7k2p", "restricted", "..."):          1,

		refusal("agent-x7k2p", "baseline", "...") + refusal("agent-h2xkq", "baseline", "..."): 1,
	} {
		g := NewWithT(t)
		found, err := triage.Scan(strings.NewReader(whole+cut), nil)
		g.Expect(found.Findings(), err).To(HaveLen(1+omitted), cut)
		g.Expect(withPolicies(t, whole+cut).Omitted).To(And(HaveLen(omitted), Not(ContainElement(HaveField("Violations", Not(ConsistOf(HaveField("Rule", "unknown"))))))), cut)
	}
	built := withPolicies(t, whole+refusal("web-6d9c7b58f4-x7k2p", "restricted", hostPID+", ...")+refusal("agent-x7k2p", "restricted", hostPID+", ..."))
	NewWithT(t).Expect(workloadsOf(built)).To(ConsistOf(HaveField("Name", "web"), And(HaveField("Name", "agent"), HaveField("IsCut", true))))
}
