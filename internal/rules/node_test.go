package rules

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
)

func TestKubeletMessages(t *testing.T) {
	const suffix = ` (pod: "p_app(1)", container: main)`
	for message, want := range map[string][]string{
		"container has runAsNonRoot and image will run as root" + suffix:                                         {"kubelet/runAsNonRoot [main]"},
		"container's runAsUser breaks non-root policy":                                                           {"kubelet/runAsNonRoot"},
		"container has runAsNonRoot and image has non-numeric user (a), cannot verify user is non-root" + suffix: {"kubelet/nonNumericUser [main]"},
		`Pod was rejected: forbidden sysctl: "net.core.somaxconn" not allowlisted`:                               {"kubelet/sysctlForbidden"},
		"Cannot enforce AppArmor: AppArmor is not enabled on the host":                                           {"kubelet/appArmor"},
	} {
		NewWithT(t).Expect(described(kubelet.FromMessage(message))).To(Equal(want), message)
	}
	NewWithT(t).Expect(kubelet.FromMessage(`secret "absent" not found`)).To(BeEmpty())
}

func TestAKubeletThatWillNotStart(t *testing.T) {
	const log = `starting
"Failed to start ContainerManager" err="[invalid kernel flag: vm/overcommit_memory, expected value: 1, actual value: 0, ` +
		`invalid kernel flag: kernel/keys/root_maxkeys, expected value: 1000000, actual value: -1]"`
	NewWithT(t).Expect(described(cis.FromNodeStart(log))).To(Equal([]string{"cis/sysctl:kernel.keys.root_maxkeys", "cis/sysctl:vm.overcommit_memory"}))
}

func TestContainerOutput(t *testing.T) {
	for rule, lines := range map[string][]string{
		"readOnlyRootFilesystem": {
			`{"level":"error","error":"keys: open /tmp/k: read-only file system"}`,
			`mkdir: can't create directory '/home/a': Read-only file system`,
			`OSError: [Errno 30] Read-only file system: 'cache'`,
			`Error: EROFS: read-only file system, open 'a.log'`,
			`java.io.FileNotFoundException: /var/a.log (Read-only file system)`,
		},
		"operationNotPermitted": {
			`exec /usr/bin/resolver: operation not permitted`,
			`chown: changing ownership of 'data': Operation not permitted`,
			`RTNETLINK answers: Operation not permitted`,
			`Error: Operation not permitted (os error 1)`,
		},
		"permissionDenied": {
			`nginx: [emerg] bind() to 0.0.0.0:80 failed (13: Permission denied)`,
			`listen tcp :80: bind: permission denied`,
			`sh: 1: /app/run: Permission denied`,
			`dial tcp 10.96.0.1:443: connect: permission denied`,
			`mmap: permission denied`,
		},
		"": {
			`If you see permission denied when you open /data, check the volume`,
			`Note: a read-only file system is fine for /etc`,
			`git@example.com: Permission denied (publickey).`,
			`read config: rpc error: code = PermissionDenied desc = lookup: permission denied`,
			`ERROR: permission denied for table users`,
			`could not connect as the user web: permission denied`,
			`open /etc/config: no such file or directory`,
		},
	} {
		for _, line := range lines {
			want := []violation.Violation{}
			if rule != "" {
				want = []violation.Violation{{Source: violation.Runtime, Rule: rule, Containers: []string{"main"}, Message: line}}
			}
			NewWithT(t).Expect(runtime.FromOutput("main", "starting\r\n"+line+"\r\n")).To(Equal(want), line)
		}
	}
}

func TestGatekeeperDenials(t *testing.T) {
	const denied = `Error creating: admission webhook "validation.gatekeeper.sh" denied the request: `
	for message, want := range map[string][]string{
		denied + "[b] must drop [ALL] now\n[a] no\n[b] again":                 {"gatekeeper/a", "gatekeeper/b"},
		denied + "[denied by old-style] no":                                   {"gatekeeper/old-style"},
		denied + "invalid template":                                           {`gatekeeper/unknown "` + denied + `invalid template"`},
		`failed calling webhook "validation.gatekeeper.sh": [a] no endpoints`: {},
	} {
		NewWithT(t).Expect(described(FromRefusal(message, release.Version{}))).To(Equal(want), message)
	}
}
