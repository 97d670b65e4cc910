package triage_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func expectFindings(t *testing.T, examples map[string][]string) {
	t.Helper()
	for text, want := range examples {
		t.Run(text, func(t *testing.T) { NewWithT(t).Expect(names(scan(t, text))).To(ConsistOf(want)) })
	}
}

func expectTexts(t *testing.T, examples map[string]string) {
	t.Helper()
	for text, want := range examples {
		t.Run(text, func(t *testing.T) { NewWithT(t).Expect(texts(t, text)).To(ConsistOf(want)) })
	}
}

func TestPodSecurityAtItsEdges(t *testing.T) {
	const (
		warns    = `would violate PodSecurity "restricted:latest": `
		labelled = `enforce level "baseline:latest"` + "\n"
		root     = "psa/runAsNonRoot web"
		cutRoot  = root + " (cut)"
		seccomp  = `seccompProfile (pod must not set securityContext.seccompProfile.type to "Unconfined")`
	)
	expectFindings(t, map[string][]string{
		`"restricted:latest": ` + nonRoot + " again":             {root},
		`"baseline:latest": hostPort, privileged` + "\nThanks.":  {"psa/hostPorts", "psa/privileged"},
		`It is forbidden: restricted:latest: so they say`:        nil,
		`would violate PodSecurity "baseline:latest" hostPort x`: {"psa/hostPorts"},
		warns + "as we know":       nil,
		warns + "...":              {"psa/unknown (cut)"},
		psa + "\nWarning  BackOff": {"psa/unknown (cut)"},
		"PodSecurity profile: host namespaces (hostPID=true)":                          {"psa/hostNamespaces (cut)"},
		`would violate "latest" version of "baseline" PodSecurity profile: so it says`: nil,

		"Error creating: " + seccomp:                   {"psa/seccompProfile_baseline"},
		"Error creating: " + seccomp + ", " + nonRoot:  {"psa/seccompProfile_restricted", root},
		"Warning: a-1: hostPort, privileged":           {"psa/hostPorts", "psa/privileged"},
		"a-1 (and 2 other pods): privileged and so on": {"psa/privileged"},
		labelled + "a-1: privileged...":                {"psa/privileged (cut)"},
		labelled + `msg="a-1: privileged" x`:           {"psa/privileged"},
		labelled + "a-1: privileged pods are bad":      nil,
		labelled + "Why?: privileged":                  nil,
		"Warning: a-1: privileged":                     nil,
		"checks: hostPort, privileged":                 nil,
		"Warning: a-1: hostPort, privilegedness":       nil,

		"(you must set securityContext.runAsNonRoot=true)":                  nil,
		`container "web" must set securityContext.runAsNonRoot=true) again`: {cutRoot},

		psa + nonRoot + `, new rule (x=1), ` + escalates:                       {root, "psa/unknown", "psa/allowPrivilegeEscalation set-up,web"},
		nonRoot[:45] + psa + escalates:                                         {cutRoot, "psa/allowPrivilegeEscalation set-up,web"},
		`..."b" must set securityContext.runAsNonRoot=true), hostPort`:         {"psa/runAsNonRoot (cut)"},
		`The rule failed. It violates PodSecurity "baseline:latest": hostPort`: nil,
		psa + nonRoot + ",\n\nThanks":                                          {cutRoot},
		psa + nonRoot + ",\nWarning  Failed (a=b)":                             {cutRoot},
		psa + nonRoot + ",\nwhich is odd":                                      {root},
		psa + nonRoot + ", Error or not":                                       {root},
		psa + nonRoot + ", ..., " + escalates:                                  {cutRoot, "psa/allowPrivilegeEscalation set-up,web (cut)"},
		psa + nonRoot + "\n```\n" + escalates:                                  {root, "psa/allowPrivilegeEscalation set-up,web (cut)"},
		psa + nonRoot + ", hostPath\n\nThanks":                                 {cutRoot, "psa/hostPathVolumes (cut)"},
		psa + nonRoot + ", forbidden AppArmor...":                              {cutRoot, "psa/appArmorProfile (cut)"},
		psa + nonRoot + ", odd\n\nThanks (a=b)":                                {root},
		psa + nonRoot[:45] + "\n\nIs it (this) one":                            {cutRoot},
		psa + nonRoot[:45] + "\nplease help :)":                                {cutRoot},
		quoted(psa+nonRoot+",") + ` key=a`:                                     {cutRoot},
		quoted(psa+nonRoot+", hostPath") + ` key=a`:                            {cutRoot, "psa/hostPathVolumes (cut)"},
		quoted(psa+nonRoot[:45]) + ` key="b" other="(c)"`:                      {cutRoot},
	})
	expectTexts(t, map[string]string{
		psa + nonRoot[:45] + " \n\nIs it this one...":        psa + nonRoot[:44],
		psa + nonRoot[:45] + "... or so":                     psa + nonRoot[:44],
		psa + escalates[:60] + "...":                         psa + escalates[:56],
		psa + `hostPort (container "web" can't use it)`:      psa + `hostPort (container "web" can't use it)`,
		`..."b" must set securityContext.runAsNonRoot=true)`: "runAsNonRoot != true (... must set securityContext.runAsNonRoot=true)",
	})
}

// quoted is a text as a logger writes it.
func quoted(text string) string {
	return `msg="` + strings.ReplaceAll(text, `"`, `\"`) + `"`
}

func TestRefusedFieldsAtTheirEdges(t *testing.T) {
	const (
		opening = "unable to validate against any security context constraint: "
		volume  = `spec.volumes[0]: Invalid value: "nfs": nfs volumes are not allowed to be used`
	)
	expectFindings(t, map[string][]string{
		"What does \"" + opening + "\" mean?":                nil,
		"The security context constraint: [is it on?":        nil,
		"security context constraint: [" + badUID + "]":      {"scc/runAsUser"},
		"security context constraint: []":                    {"scc/none-usable"},
		opening + "[":                                        {"scc/unknown (cut)"},
		opening + "...":                                      {"scc/unknown (cut)"},
		scc + "\n\nThanks.":                                  {"scc/unknown (cut)"},
		scc + "[" + badUID:                                   {"scc/runAsUser (cut)"},
		scc + badUID + " ...":                                {"scc/runAsUser (cut)"},
		scc + "[..., " + badUID + "]":                        {"scc/runAsUser (cut)"},
		scc + "[" + badUID + "] and then " + volume:          {"scc/runAsUser"},
		scc + "[" + badUID + "\n```\n" + volume + "]":        {"scc/runAsUser (cut)"},
		scc + "[" + badUID + "\n" + scc + "[" + volume + "]": {"scc/runAsUser (cut)", "scc/volumes"},
		`Our provider "a": Forbidden: quota`:                 nil,
	})
	expectTexts(t, map[string]string{
		scc + "[" + badUID + "...":      scc + "[" + badUID,
		scc + "[" + badUID + "] and so": scc + "[" + badUID + "]",
	})
}

func TestPoliciesAtTheirEdges(t *testing.T) {
	expectFindings(t, map[string][]string{
		"We made the ValidatingAdmissionPolicy 'a' with binding 'b': fine": nil,
		refused + "ValidatingAdmissionPolicy 'a' with bin":                 {"vap/a (cut)"},
		policy: {"vap/a (cut)"},

		`gatekeeper.sh" denied the request: [a] no`:                                  {"gatekeeper/a"},
		`admission webhook "check-ignore-label.gatekeeper.sh" denied the request: x`: {"webhook/check-ignore-label.gatekeeper.sh"},
		gatekeeper + "a text of its own":                                             {"gatekeeper/unknown"},
		gatekeeper + "[a] no [denied by b] never":                                    {"gatekeeper/a", "gatekeeper/b"},
		gatekeeper + "[a] allowed are\n[b]":                                          {"gatekeeper/a"},
		gatekeeper + "[a] allowed:\n[b] only":                                        {"gatekeeper/a"},
		gatekeeper + "[a] needs {\"x\"}\n[b]":                                        {"gatekeeper/a", "gatekeeper/b"},
		gatekeeper + "[a] no\n[b-c]":                                                 {"gatekeeper/a", "gatekeeper/b-c"},
		gatekeeper + "[a] no\n[b]...":                                                {"gatekeeper/a (cut)", "gatekeeper/b (cut)"},
		gatekeeper + "[a] not [b] or x[c-d] or [e-f], ever":                          {"gatekeeper/a"},
		gatekeeper + "[a] no\n[info] done\n[b c] x":                                  {"gatekeeper/a"},
		gatekeeper + "[a] no\n\n[b-c] never":                                         {"gatekeeper/a", "gatekeeper/b-c"},
		gatekeeper + "[a] no\n\n[b] never":                                           {"gatekeeper/a"},
		gatekeeper + "[a] no\n```\n[b-c] never":                                      {"gatekeeper/a"},
		"W0612 warnings.go:70] [a] pods need a label":                                {"gatekeeper/a"},
		"W0612 warnings.go:70] pods need a label\nWarning: [Two words] pods":         nil,
		`constraint_name=a event_type=violation constraint_name=`:                    nil,
		`event_type=violation constraint_name=a kind=Pod`:                            {"gatekeeper/a"},
		`"event_type":"violation", "constraint_name": "a"`:                           {"gatekeeper/a"},
	})
	expectTexts(t, map[string]string{
		refused + "ValidatingAdmissionPolicy 'a' with bin": refused + "ValidatingAdmissionPolicy 'a'",
		"ValidatingAdmissionPolicy 'a' denied request: no": "ValidatingAdmissionPolicy 'a' denied request: no",
	})
}

func TestKyvernoAtItsEdges(t *testing.T) {
	const first = kyverno + "a:\n  b: 'no'"
	one := []string{"kyverno/a/b"}
	two := []string{"kyverno/a/b", "kyverno/a/c"}
	expectFindings(t, map[string][]string{
		`admission webhook "validate-policy.kyverno.svc" denied the request: bad rule`: nil,
		`admission webhook "kyverno-cleanup.kyverno.svc" denied the request: bad rule`: nil,
		`Post "https://a.kyverno.svc:443/validate": connection refused`:                nil,
		"The policy needs validation":                                        nil,
		kyverno + "note: none here":                                          {"kyverno/unknown (cut)"},
		kyverno + "status:\n  b: 'no'":                                       {"kyverno/status/b"},
		first + "\nreason: Failed":                                           one,
		first + "\n```\nc-d: e-f: g":                                         one,
		first + "\nThanks a lot\n  c: 'no'":                                  one,
		first + "\n\nnote: it is new":                                        one,
		first + "\n\nMy-Note: it is new":                                     one,
		first + "\nhttp://example.com/a":                                     one,
		first + "\n  c: 'no'":                                                two,
		first + "\n  Upper: owner: none":                                     {"kyverno/a/b", "kyverno/a/Upper"},
		first + "\n  two words: owner: none":                                 {"kyverno/a/b", "kyverno/a/two words"},
		first + "\n\nc-d:\n  e: 'no'":                                        {"kyverno/a/b", "kyverno/c-d/e"},
		first + "\nc: ...":                                                   {"kyverno/a/b (cut)"},
		first + "\nc:\n\nThanks.":                                            {"kyverno/a/b (cut)"},
		kyverno + "a:\n  b: validationerror: no":                             one,
		kyverno + "a:\n  b: no\n  c: never":                                  two,
		kyverno + `a:\n  b: no\n  c: never`:                                  two,
		kyverno + "a:\n  b: no\n    Reason: it is not\n    ok for this: one": one,
		kyverno + "a:\n  b: no\n    more\n    words: here":                   {"kyverno/a/b", "kyverno/a/words"},
		kyverno + "a:\n  b: 'say ''x'' Note: no'\n  c: 'no'":                 two,
		kyverno + "a:\n  long-\n  name: 'no'":                                {"kyverno/a/long-name"},
	})
}

func TestAuditRecordsAtTheirEdges(t *testing.T) {
	const (
		denied = "avc:  denied  { write } for  pid=1" + contexts
		write  = "selinux/container_t:var_lib_t:"
	)
	expectFindings(t, map[string][]string{
		"avc:  denied  { write } for  pid=1 comm=":               {"selinux/unknown (cut)"},
		"avc:  denied  { write } for  scontext=a:b:c":            {"selinux/unknown (cut)"},
		"type=AVC msg=audit(1.2:3): avc:  denied  { write } for": {"selinux/unknown (cut)"},
		"avc:  denied  { write } for  pid=1 " + denied + "dir":   {write + "dir:write"},
		denied + "novel permissive=0":                            {write + "novel:write"},
		denied + "no\nvel permissive=0":                          {write + "novel:write"},
		denied + "no\nvel\npermissive=0":                         {write + "novel:write"},
		denied + "new_kind, I think":                             {write + "new_kind:write"},
		denied + "novel...":                                      {"selinux/unknown (cut)"},
		denied + "fil permissive=0":                              {write + "fil:write"},
		denied + "tcp_\nsocket\n\nThanks.":                       {write + "tcp_socket:write"},
		denied + "file system":                                   {write + "file:write"},
		strings.Replace(denied, "write", "no\nvel", 1) + "dir":   {write + "dir:no", write + "dir:vel"},
		strings.Replace(denied, "write", "new_\none", 1) + "dir": {write + "dir:new_one"},
		strings.Replace(denied, "write", "un link", 1) + "dir":   {write + "dir:un", write + "dir:link"},
		"The arch=amd64 build has item=3 in it":                  nil,
	})
	const stamp = " msg=audit(1718102260.731:902): "
	expectTexts(t, map[string]string{
		"type=USER_AVC" + stamp + "pid=1 msg='" + denied + "service permissive=0'": "type=USER_AVC" + stamp + denied + "service permissive=0",
		"type=AVC" + stamp + "cut off\n" + denied + "dir":                          "audit: AVC " + denied + "dir",
		"(as root): " + denied + "dir":                                             "audit: AVC " + denied + "dir",
		eacces + " and that is all":                                                eacces,
	})
	for _, name := range []string{`"/srv/config"`, "/srv/config"} {
		found := scan(t, eacces+"\ntype=PATH"+stamp+"item=0 name="+name+" nametype=UNKNOWN")
		NewWithT(t).Expect(found).To(ConsistOf(HaveField("Message", HaveSuffix("item=0 name="+name))))
	}
}

func TestLinesOfNodesAndProgramsAtTheirEdges(t *testing.T) {
	const root, long = "container has runAsNonRoot and image will run as root", "cannot start, since the cache of the web is not ready: mkdir /var/cache"
	expectFindings(t, map[string][]string{
		root + "...":                                  {"kubelet/runAsNonRoot (cut)"},
		root + ` (pod: "ui-0_a`:                       {"kubelet/runAsNonRoot (cut)"},
		root[:len(root)-6]:                            {"kubelet/runAsNonRoot (cut)"},
		`forbidden sysctl: "net.core.so`:              {"kubelet/sysctlForbidden (cut)"},
		"Cannot enforce AppArmor: no such profile":    {"kubelet/appArmor"},
		"We open /a: permission denied\nwhen it runs": nil,
		"open /a: permission denied\n\nwhen it runs":  {"runtime/permissionDenied"},
		"open /a: permission denied\nerror: exit 1":   {"runtime/permissionDenied"},
		"open /a:\npermission denied":                 {"runtime/permissionDenied"},
		"open /a\nlogin: permission denied":           nil,
		long + "\nobjects: permission denied":         {"runtime/permissionDenied"},
		long + "\nLogin: permission denied":           nil,
		long + "\n\nlogin: permission denied":         nil,
	})
}

func TestRepeatsOfAnUnknownReasonDifferOnlyInDigits(t *testing.T) {
	expectFindings(t, map[string][]string{
		psa + "rule 1\n\n" + psa + "rule 2":       {"psa/unknown"},
		psa + "this rule\n\n" + psa + "that rule": {"psa/unknown", "psa/unknown"},
		psa + nonRoot + "\n\n" + psa + "...":      {"psa/runAsNonRoot web"},
		psa + nonRoot + "\n\n" + psa + "a rule":   {"psa/runAsNonRoot web", "psa/unknown"},
	})
	text := avc + "\n" + strings.NewReplacer("permissive=0", "permissive=1", ":902", ":903").Replace(avc)
	NewWithT(t).Expect(scan(t, text)).To(HaveEach(HaveField("Line", 1)))
}

func TestEachErrorIsHeldAgainstEveryRecord(t *testing.T) {
	const data, port = "open /srv/data.db: permission denied\n", "listen tcp :80: bind: permission denied\n"
	const bind = "avc:  denied  { name_bind } for  pid=1 src=80" + contexts + "tcp_socket permissive=0\n"
	g := NewWithT(t)
	g.Expect(names(scan(t, data+port+avc+"\n"+bind))).To(HaveEach(HavePrefix("selinux/")))
	g.Expect(scan(t, port+strings.Replace(port, "80", "81", 1)+data+avc)).To(ContainElement(And(HaveField("Rule", "permissionDenied"), HaveField("Line", 1))))
}

func TestARepeatedMessageIsKeptOnce(t *testing.T) {
	text := strings.Repeat(psa+nonRoot+"\n", 2) + avc + "\n" + eacces + "\n" + strings.Replace(avc, ":902", ":903", 1)
	NewWithT(t).Expect(texts(t, text)).To(Equal([]string{psa + nonRoot, avc}))
}
