package triage_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

func TestOtherWordingsOfAKind(t *testing.T) {
	const (
		table = "\n\nAdditional Information:\nSource Context   system_u:system_r:container_t:s0:c1,c2\nTarget Context   system_u:object_r:etc_t:s0\nTarget Objects   "
		named = `container has runAsNonRoot and image will run as root (pod: "a_b(1)", container: web`
	)
	for text, want := range map[string][]string{
		"SELinux is preventing tee from 'write, open' accesses on the file /etc/a." + table + "/etc/a [ file ]":     {"selinux/container_t:etc_t:file:open", "selinux/container_t:etc_t:file:write"},
		"SELinux is preventing ip from using the net_admin capability." + table + "Unknown [ capability ]":          {"selinux/container_t:etc_t:capability:net_admin"},
		"SELinux is preventing a from read access on the file b." + table + "b [ file ]\nEnforcing Mode Permissive": {"selinux/container_t:etc_t:file:read (not enforced)"},
		"setroubleshoot[1]: SELinux is preventing a from read access on the file b. For complete SELinux messages":  {"selinux/unknown"},
		"SELinux is preventing a from read access on the file b." + table + "b [ file ]\navc: denied { write } for scontext=u:r:container_t tcontext=u:r:var_t tclass=dir": {
			"selinux/container_t:etc_t:file:read", "selinux/container_t:var_t:dir:write",
		},
		"We think SELinux is preventing the pod from getting access on the host":                             nil,
		"I think SELinux is preventing etcd from starting.":                                                  nil,
		`setup seccomp: unable to load local profile "/a/b.json": open /a/b.json: no such file or directory`: {"kubelet/seccompProfile"},
		named + "\nnext line": {"kubelet/runAsNonRoot [web]"},
		named + "...":         {"kubelet/runAsNonRoot"},
		"tmpdir.rb:39:in 'tmpdir': could not find a temporary directory (ArgumentError)":                  {"runtime/readOnlyRootFilesystem"},
		"WebServerException: Unable to create tempDir. java.io.tmpdir is set to /tmp":                     {"runtime/readOnlyRootFilesystem"},
		`{"error":"admission webhook \"pods.policy.example\" denied the request: no owner"}`:              {"webhook/pods.policy.example"},
		`failed calling webhook "pods.policy.example": context deadline exceeded`:                         nil,
		`AVC apparmor="DENIED" operation="mount" info="failed flags match" error=-13 profile="a.b" pid=1`: {"apparmor/a.b:mount"},
		`apparmor="STATUS" operation="profile_load" profile="unconfined" name="a"`:                        nil,
	} {
		var found []string
		for _, finding := range scan(t, text) {
			if finding.Rule == "unknown" {
				finding.Message = ""
			}
			found = append(found, strings.TrimSuffix(finding.String(), ` ""`))
		}
		NewWithT(t).Expect(found).To(ConsistOf(want), text)
	}
}

func TestATimeOutUnderCISIsWorthALook(t *testing.T) {
	const timeout = "dial tcp 10.43.0.9:80: i/o timeout\n"
	for text, want := range map[string]OmegaMatcher{
		"With profile: cis-1.23 we get\n" + timeout:           HavePrefix("Line 2 has a time-out"),
		"A precise decision.\n" + timeout:                     BeEmpty(),
		"With the CIS profile all is slow.":                   BeEmpty(),
		"CIS\nopen /etc/a: read-only file system\n" + timeout: BeEmpty(),
	} {
		report, err := triage.Scan(strings.NewReader(text), nil)
		NewWithT(t).Expect(report.Hint(), err).To(want, text)
	}
}
