package triage_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// fixedWordings are messages of which every word is known, so that their spacing can be restored exactly.
func fixedWordings() []string {
	return []string{
		psa + escalates + ", " + nonRoot,
		`would violate PodSecurity "baseline:v1.30": forbidden sysctls (kernel.msgmax, net.core.somaxconn), host namespaces (hostPID=true)`,
		`would violate "latest" version of "baseline" PodSecurity profile: hostPath volumes (volumes "a", "b")`,
		scc + "[" + anyUID + ", " + `provider restricted-v2: .containers[0].hostPort: Invalid value: 8080: Host ports are not allowed to be used]`,
		scc + "[]",
		refused + "no providers available to validate pod request",
		`container has runAsNonRoot and image will run as root (pod: "ui-0_app(c84d02f1)", container: front-end)`,
		`forbidden sysctl: "net.core.somaxconn" not allowed with host net enabled`,
		"Cannot enforce AppArmor: AppArmor is not enabled on the host",
		"cis-1.23 profile is deprecated. Please use 'cis' instead.",
		"--protect-kernel-defaults must be true when using --profile=cis",
		"invalid kernel flag: vm/overcommit_memory, expected value: 1, actual value: 0",
		avc,
		eacces,
	}
}

func TestAFixedWordingIsRestoredWhereverItIsBroken(t *testing.T) {
	for _, message := range fixedWordings() {
		t.Run(message, func(t *testing.T) {
			for at := 1; at < len(message); at++ {
				text := message[:at] + "\n" + message[at:] + "\n\nThanks."
				NewWithT(t).Expect(messages(t, strings.NewReader(text))).To(ConsistOf(And(HaveField("Text", message), HaveField("Cut", false))), text)
			}
		})
	}
}

func TestACleanMessageIsKeptAsItIs(t *testing.T) {
	for _, message := range []string{
		scc + badUID,
		refused + `PodSecurityPolicy: unable to validate pod: [spec.volumes[0]: Invalid value: "hostPath": hostPath volumes are not allowed to be used]`,
		scc + `[no access to scc/restricted: Forbidden: not usable, some.field: Required value]`,
		psa + "a rule of tomorrow",
		psa + `new rule (container "web" must not), ` + nonRoot,
		refused + policy + "no",
		"Validation failed for ValidatingAdmissionPolicy 'a' with binding 'b': no",
		gatekeeper + "[a] no good\n[b] worse",
		gatekeeper + "[denied by a] no good",
		kyverno + "labels:\n  owner: 'validation error: x'\n  Check the team: must have: one\n",
		"admission webhook \"validate.kyverno.svc\" denied the request: \n\npolicy Pod/app/web for resource violation: \n\nlabels:\n  owner: none\n",
		`admission webhook "vpol.validate.kyverno.svc-fail" denied the request: Policy a-b failed: x; Policy c failed: y`,
		"policy no-root/check-user fail: validation error: x",
		`level=info event_type=violation constraint_name=a-b kind=Pod`,
		"mkdir /var/cache: Read-only file system",
		"avc:  denied  { write } for  pid=1" + contexts + "dir",
	} {
		t.Run(message, func(t *testing.T) {
			found := messages(t, strings.NewReader("Hello.\n\n"+message+"\n\nThanks."))
			NewWithT(t).Expect(found).To(ConsistOf(And(HaveField("Text", HaveSuffix(message)), HaveField("Cut", false), HaveField("Line", 3),
				HaveField("EndLine", 3+strings.Count(strings.TrimSpace(message), "\n")))))
			NewWithT(t).Expect(strings.TrimPrefix(found[0].Text, "audit: AVC ")).To(Equal(message))
		})
	}
}

func TestAMessageThatEndsInDotsIsCut(t *testing.T) {
	for _, message := range append(fixedWordings()[:4], avc, refused+policy+"no", gatekeeper+"[a] no good", kyverno+"labels:\n  owner: 'none'") {
		for length := range len(message) {
			text := message[:length] + "..."
			NewWithT(t).Expect(slices.ContainsFunc(scan(t, text), func(finding triage.Finding) bool { return !finding.Cut })).To(BeFalse(), text)
		}
	}
}

func TestWhatTheTextSaysOfThePod(t *testing.T) {
	type about struct{ Pod, Namespace, Controller, Level, Version string }
	const pod, bare = "web-5c8d7f6b94-x2x7q", `would violate PodSecurity "restricted:v1.30": ` + nonRoot
	for text, want := range map[string]about{
		"replicaset-controller  Error creating: " + psa + nonRoot:                {pod, "", "ReplicaSet", "restricted", "latest"},
		"create Pod web-0 in StatefulSet web failed error: " + scc + badUID:      {pod, "", "StatefulSet", "", ""},
		"job/web  POST /api/v1/namespaces/shop/pods 403 " + refused + policy:     {pod, "shop", "Job", "", ""},
		"daemonset/web /namespaces/shop/pods\n\n" + psa + nonRoot:                {pod, "", "", "restricted", "latest"},
		"daemonset/web /namespaces/shop/pods " + refused + bare:                  {"", "", "", "restricted", "v1.30"},
		`runAsUser breaks non-root policy (pod: "ui-0_app(1)", container: a)`:    {"ui-0", "app", "", "", ""},
		`enforce level "baseline:v1.25"` + "\nWarning: a-1: privileged\nThanks.": {"a-1", "", "", "baseline", "v1.25"},
	} {
		found := messages(t, strings.NewReader(text))
		NewWithT(t).Expect(found).To(HaveLen(1), text)
		NewWithT(t).Expect(about{found[0].Pod, found[0].Namespace, found[0].Controller, found[0].Level, found[0].Version}).To(Equal(want), text)
	}
}

func TestARecordExplainsOnlyTheErrorThatFitsIt(t *testing.T) {
	const file, socket, other = "open /etc/x: permission denied", "dial tcp 10.0.0.1:80: connect: permission denied", "mmap: permission denied"
	for fields, explained := range map[[2]string][]string{
		{`comm="a" name="y"`, "file"}:      {other},
		{`comm="a" path="/y/z"`, "file"}:   {other},
		{`comm="dial" name="y"`, "file"}:   {socket, other},
		{`comm="a" name="etc"`, "file"}:    {file, other},
		{`comm="a" path="/v/etc"`, "file"}: {file, other},
		{`comm="a" name="y"`, "dir"}:       {file},
		{`comm="a" dest=80`, "tcp_socket"}: {socket},
		{`comm="a"`, "process"}:            {file, socket, other},
	} {
		record := "avc:  denied  { write } for  pid=1 " + fields[0] + contexts + fields[1] + " permissive=0\n"
		for _, line := range []string{file, socket, other} {
			NewWithT(t).Expect(slices.Contains(names(scan(t, record+line)), "runtime/permissionDenied")).To(Equal(!slices.Contains(explained, line)), record+line)
		}
	}
}

func TestACutMessageIsCoveredByOneThatHasAllItNames(t *testing.T) {
	g := NewWithT(t)
	only := func(text string) triage.Message { return messages(t, strings.NewReader(psa+text))[0] }
	whole := only(escalates + ", " + nonRoot)
	g.Expect(whole.Covers(only(escalates[:60] + "..."))).To(BeTrue())
	g.Expect(whole.Covers(only(strings.Replace(nonRoot, "web", "db", 1)))).To(BeFalse())
	g.Expect(only(escalates).Covers(whole)).To(BeFalse())
}
