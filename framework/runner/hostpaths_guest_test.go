//go:build nodes

package runner_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/guest"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/suites"
)

const hostMounter = `
apiVersion: v1
kind: Pod
metadata: {name: reader}
spec:
  containers:
    - {name: reader, image: "gauntlet.invalid/toolbox:root", volumeMounts: [{name: host, mountPath: /host}]}
  volumes: [{name: host, hostPath: {path: /}}]
`

// GAUNTLET_GUEST lets the same table judge a guest that has a real host's policy.
func TestGuestAnswersForEachPathAsARealHostDoes(t *testing.T) {
	g := NewWithT(t)
	testenv.Guest(t)
	table, err := os.ReadFile(testenv.Shared(t, "facts", "selinux-host-paths.tsv"))
	g.Expect(err).NotTo(HaveOccurred())
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	var paths []string
	for _, row := range rows {
		paths = append(paths, strings.Fields(row)[0])
	}

	provider := &revealing{Provider: vm.Provider{Assets: testenv.Assets(t), Options: vm.Options{Image: guest.Image(os.Getenv("GAUNTLET_GUEST"))}}}
	group := planFor(t, provider, testenv.WriteFiles(t, map[string]string{"pod.yaml": hostMounter, "scenario.yaml": `
apiVersion: gauntlet/v1
kind: Scenario
name: s
cluster: {profile: [selinux, privileged]}
deploy: [{manifest: pod.yaml, namespace: app}]
cases: [{name: c, expect: {state: ready, stableFor: 1s}}]
`}), scenariofile.Overrides{}).Groups[0]
	session, err := runner.Open(t.Context(), group, runner.Options{Provider: provider, Scratch: t.TempDir(), Artifacts: t.ArtifactDir()})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(session.Close(t.Context())).To(Succeed()) })
	outcome, _ := session.Run(t.Context(), group.Cases[0])
	g.Expect(outcome).To(suites.Pass())

	scripts := testenv.ReadFiles(t, "testdata")
	labels, err := provider.started.Nodes()[0].Exec(t.Context(), nil, append([]string{"bash", "-c", scripts["make-paths.sh"], "make-paths"}, paths...)...)
	g.Expect(err).NotTo(HaveOccurred())
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "app", Name: "reader"}}
	answers, _, err := session.Client.Exec(t.Context(), pod, "reader", append([]string{"sh", "-c", scripts["try-paths.sh"], "try-paths", "/host"}, paths...))
	g.Expect(err).NotTo(HaveOccurred())
	var got []string
	for i, answer := range strings.Split(strings.TrimSpace(answers), "\n") {
		got = append(got, paths[i]+"\t"+strings.Fields(string(labels))[i]+"\t"+answer)
	}
	g.Expect(got).To(ConsistOf(rows))
}
