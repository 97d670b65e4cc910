package triage_test

import (
	"strings"
	"testing"
)

func TestARecordThatIsCutOrWrappedTakesNothingFromItsNeighbors(t *testing.T) {
	const (
		denied = "avc:  denied  { write } for  pid=1" + contexts
		write  = "selinux/container_t:var_lib_t:"
	)
	permitting := func(words string) string { return strings.Replace(denied, "write", words, 1) + "dir" }
	expectFindings(t, map[string][]string{
		"avc:  denied  { read } for  pid=1 " + denied + "dir": {write + "dir:write"},

		denied:                               {"selinux/unknown (cut)"},
		denied + "fil":                       {"selinux/unknown (cut)"},
		denied + "dirt":                      {write + "dirt:write"},
		denied + "dir and permissive=0":      {write + "dir:write"},
		permitting("un\nlink"):               {write + "dir:unlink"},
		permitting("new_\nread"):             {write + "dir:new_read"},
		permitting("read\n_all"):             {write + "dir:read_all"},
		"arch=amd64 item=3 " + psa + nonRoot: {"psa/runAsNonRoot web"},
	})
	expectTexts(t, map[string]string{
		"avc:  denied  { write } for  pid=1 co\nmm=we\nb name=a=b\nino=2 c" + contexts + "dir": "audit: AVC avc:  denied  { write } for  pid=1 comm=web name=a=b ino=2 c" + contexts + "dir",
	})
}

func TestAListThatLacksAPartIsCut(t *testing.T) {
	const (
		root, cutRoot = "psa/runAsNonRoot web", "psa/runAsNonRoot web (cut)"
		cutEscalation = "psa/allowPrivilegeEscalation set-up,web (cut)"
		volume        = `spec.volumes[0]: Invalid value: "nfs": nfs volumes are not allowed to be used`
	)
	expectFindings(t, map[string][]string{
		psa + "\n\nThanks":                                        {"psa/unknown (cut)"},
		psa + nonRoot + ", [truncated]":                           {cutRoot},
		psa + nonRoot + ", forbidden...":                          {cutRoot},
		psa + nonRoot + ", (a)":                                   {root},
		psa + nonRoot + ", ..., " + escalates + "\nThanks":        {cutRoot, cutEscalation},
		psa + nonRoot + ", ..., " + escalates + ", which is odd":  {cutRoot, cutEscalation},
		psa + nonRoot[:45] + "\n```\nset x=true)":                 {cutRoot},
		psa + "hostPort privileged":                               {"psa/hostPorts"},
		"a-1 (and 2 other pods): privilegedness":                  nil,
		"It is forbidden: restricted:latest:\nso they say":        nil,
		refused + `violates PodSecurity "baseline:latest" we say`: nil,

		scc + "[...]":                  {"scc/unknown (cut)"},
		scc + "[] and " + volume:       {"scc/none-usable"},
		scc + badUID + "... " + volume: {"scc/runAsUser (cut)", "scc/volumes (cut)"},

		scc + "[" + badUID + ", ... " + volume + "]": {"scc/runAsUser (cut)", "scc/volumes (cut)"},

		gatekeeper:          {"gatekeeper/unknown (cut)"},
		gatekeeper + "[a-b": {"gatekeeper/unknown (cut)"},
	})
	const sysctls = psa + "forbidden sysctls (kernel.msgmax, net.core.somaxconn)"
	expectTexts(t, map[string]string{
		strings.Replace(sysctls, "somax", "somax\n", 1): sysctls,
		scc + "[...]": strings.TrimSpace(scc) + " ",

		`..."b" must set securityContext.runAsNonRoot=true), ` + escalates: "runAsNonRoot != true (... must set securityContext.runAsNonRoot=true), " + escalates,
	})
}

func TestKyvernosRulesEndWhereTheirKeysDo(t *testing.T) {
	const first = kyverno + "a:\n  b: 'no'"
	one := []string{"kyverno/a/b"}
	two := []string{"kyverno/a/b", "kyverno/a/c"}
	cut := []string{"kyverno/a/b (cut)"}
	expectFindings(t, map[string][]string{
		first + "\nstatus:\n  phase: Failed": one,
		first + "\n  c\n\nd: no":             one,
		kyverno + "a:\n  b: 'note: no'":      one,
		first + "\nc: no":                    two,
		kyverno + "a: b: 'no' c: 'no'":       two,
		first + "\n  c:\n\nThanks.":          cut,
		first + "\nc:\nThanks.":              cut,
	})
}
