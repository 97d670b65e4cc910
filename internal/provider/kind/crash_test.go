package kind

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
)

func podFailureLine(pod, reason string) string {
	return fmt.Sprintf(`E0102 03:04:05.000000 1 pod_workers.go:1324] "Error syncing pod, skipping" `+
		`err="failed to \"StartContainer\" for \"main\" with %s: \"details\"" pod=%q podUID="1"`, reason, pod)
}

func TestCrashLoopsOfTheClustersOwnPods(t *testing.T) {
	for line, want := range map[string]*crash{
		podFailureLine("kube-system/kube-apiserver-node", "CrashLoopBackOff"): {component: apiServer},
		podFailureLine("kube-system/coredns-5d78-x2v", "CrashLoopBackOff"):    {component: coreDNS},
		podFailureLine("kube-system/etcd-0", "CrashLoopBackOff"):              nil,
		podFailureLine("app/kube-apiserver-node", "CrashLoopBackOff"):         nil,
		podFailureLine("kube-system/etcd-node", "RunContainerError"):          nil,

		`E0102 03:04:05.000000 1 pod_workers.go:191] Error syncing pod 1 ("etcd-node_kube-system(1)"), skipping: ` +
			`failed to "StartContainer" for "etcd" with CrashLoopBackOff: "back-off 10s"`: {component: etcd},
	} {
		detector := crashDetector{node: "node"}
		NewWithT(t).Expect(detector.read(line)).To(Equal(want), line)
	}
}

func TestRepeatedFailuresAreCrashes(t *testing.T) {
	for cause, lines := range map[string][]string{
		"the kubelet keeps crashing on node: E0102 bad flag": {"E0102 bad flag", "kubelet.service: Failed with result 'exit-code'."},
		"etcd cannot start on node":                          {podFailureLine("kube-system/etcd-node", "CreatePodSandboxError")},
	} {
		detector := crashDetector{node: "node"}
		attempt := func() (last *crash) {
			for _, line := range lines {
				last = detector.read(line)
			}
			return last
		}
		g := NewWithT(t)
		for range tolerated {
			g.Expect(attempt()).To(BeNil())
		}
		g.Expect(attempt().cause).To(MatchError(HavePrefix(cause)))
	}
}

func TestRefusalHasTheWholeLine(t *testing.T) {
	const line = `E0102 03:04:05.000000 1 kubelet.go:1703] "Failed to start ContainerManager" err="[invalid kernel flag: vm/overcommit_memory, ` +
		`expected value: 1, actual value: 0, invalid kernel flag: kernel/panic, expected value: 10, actual value: 0]"`
	NewWithT(t).Expect(new(crashDetector).read(line).cause).To(And(MatchError(cluster.ErrNodeRefused), MatchError(HaveSuffix(line))))
}
