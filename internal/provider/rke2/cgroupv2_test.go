//go:build nodes

package rke2_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kind"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/suites"
)

// TestOnCgroupV2 runs inside the emulated machine of hack/cgroupv2, which has nothing else on it.
func TestOnCgroupV2(t *testing.T) {
	if name, _ := os.Hostname(); name != "gauntlet-cgroup-v2" {
		t.Skip("make test-cgroup-v2 runs this")
	}
	assets := testenv.Assets(t)
	version := assets.DefaultKubernetes(t.Context())
	for _, provider := range []cluster.Provider{kind.Provider{Assets: assets}, withDouble(t, assets, version)} {
		t.Run(provider.Name(), func(t *testing.T) {
			g := NewWithT(t)
			options := optionsFor(t, provider)
			const slow = 20 * time.Minute
			options.Timeouts = timeout.Config{Start: slow, Boot: slow, StableFor: 5 * time.Second}.SlowedBy(6)
			before := hostSysctls(t)
			outcome := run(t.Context(), t, options, fmt.Sprintf(limitedApp, version))
			if outcome.Verdict != result.Pass {
				for name, log := range testenv.ReadFiles(t, options.Artifacts) {
					t.Logf("%s:\n%s", name, log[max(len(log)-3000, 0):])
				}
			}
			g.Expect(outcome).To(suites.Pass())
			g.Expect(outcome.Kubernetes).To(HavePrefix(version))
			g.Expect(outcome.CIS).To(ContainElement(And(HaveField("ID", "5.3.1"), HaveField("Status", result.Met))), "network policies are enforced")
			g.Expect(hostSysctls(t)).To(Equal(before))
			containers, err := engine.Find(t.Context())
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(containers.Ask(t.Context(), "ps", "--all", "--quiet")).To(BeEmpty())
			g.Expect(containers.Ask(t.Context(), "volume", "ls", "--quiet")).To(BeEmpty())
		})
	}
}

// limitedApp finds its limit only if every cgroup above it has handed the controller down.
const limitedApp = `
cluster: {profile: rke2-cis, kubernetes: %q}
deploy:
  - manifest: app.yaml
    namespace: app
cases:
  - name: c
    expect: {state: ready}
    steps:
      - probe: {object: app/Pod/app, exec: [cat, /sys/fs/cgroup/memory.max], equals: "67108864"}
`

const limitedPod = `
apiVersion: v1
kind: Pod
metadata: {name: app}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: app
      image: gauntlet.invalid/toolbox:1000
      resources: {limits: {memory: 64Mi}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

func hostSysctls(t *testing.T) string {
	t.Helper()
	values, err := exec.Command("sysctl", "kernel.panic", "kernel.panic_on_oops", "vm.overcommit_memory", "fs.file-max", "fs.nr_open").Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(values)
}
