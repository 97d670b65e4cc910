//go:build nodes

package runner_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kind"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodeimage"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv/rancherdouble"
)

// buildRancherDouble gives the engine an image of Rancher's name that has the double in it.
func buildRancherDouble(t *testing.T, options runner.Options) {
	const name, reference = "rancher-double", "rancher/rancher:v2.7.0"
	program := filepath.Join(t.TempDir(), "entrypoint.sh")
	build := exec.Command("go", "build", "-o", program, testenv.Root("internal", "product", "rancher", "testdata", "server"))
	output, err := build.CombinedOutput()
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), string(output))
	built := nodeimage.Cached(options.Provider.(kind.Provider).Assets)
	testenv.Docker(t, "create", "--name", name, nodeimage.Reference(built[len(built)-1]))
	testenv.Docker(t, "cp", program, name+":/usr/bin/")
	testenv.Docker(t, "commit", name, reference)
	testenv.Docker(t, "rm", "--volumes", name)
	t.Cleanup(func() { testenv.Docker(t, "rmi", reference) })
}

const agentSteps = `
apiVersion: gauntlet/v1
kind: Scenario
name: s
cluster: {profile: rancher-restricted}
deploy:
  - name: agent
    component: rancher-agent
    version: 2.7.0
    values: {server: true}
    patches:
      - object: Deployment/cattle-cluster-agent
        with: {spec: {template: {spec: {containers: [{name: cluster-register, env: [{name: %s, value: "1"}]}]}}}}
cases:
  - {name: c, expect: {state: ready}}
`

// installAsRancherDoes waits for the first agent, replaces its pod, and adds a workload that never runs.
func installAsRancherDoes(t *testing.T, session *runner.Session) {
	deployments := session.Client.Typed.AppsV1().Deployments(rancher.Namespace)
	err := timeout.Poll(t.Context(), func(ctx context.Context) error {
		agent, err := deployments.Get(ctx, "cattle-cluster-agent", metav1.GetOptions{})
		if err != nil || agent.Status.ReadyReplicas == 0 {
			return cmp.Or(err, errors.New("the agent is not ready"))
		}
		metav1.SetMetaDataAnnotation(&agent.Spec.Template.ObjectMeta, "applied-by", "server")
		if agent, err = deployments.Update(ctx, agent, metav1.UpdateOptions{}); err != nil {
			return err
		}
		agent.ObjectMeta = metav1.ObjectMeta{Name: "rancher-webhook"}
		agent.Spec.Selector.MatchLabels["app"] = agent.Name
		agent.Spec.Template.Labels["app"] = agent.Name
		agent.Spec.Template.Spec.Containers[0].Command = []string{"false"}
		_, err = deployments.Create(ctx, agent, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

// One cluster and one server serve both cases, each of which is an import of its own.
func TestNodesAnAgentIsReadyOnlyOnceItsServerSaysSo(t *testing.T) {
	g := NewWithT(t)
	options := nodeOptions(t)
	testenv.LeavesNothing(t)
	buildRancherDouble(t, options)
	options.Timeouts.Connect = 8 * time.Second
	options.Timeouts.StableFor = time.Second
	groupWith := func(variable string) plan.Group {
		return planFor(t, kind.Provider{}, testenv.WriteFiles(t, map[string]string{"s.yaml": fmt.Sprintf(agentSteps, variable)}), scenariofile.Overrides{}).Groups[0]
	}
	session, err := runner.Open(t.Context(), groupWith("NONE"), options)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(session.Close(t.Context())).To(Succeed()) })
	go installAsRancherDoes(t, session)
	for variable, want := range map[string]OmegaMatcher{
		"NONE": And(end(result.Pass, ""), HaveField("Workloads", ContainElement(HaveField("Reason", HaveSuffix("as active")))),
			HaveField("Controls", ContainElement(HaveField("Name", "Rancher shows no connection before the agent")))),
		"SILENT": stuckOn("its pod is Ready, but after 8s Rancher has the cluster as pending: Cluster agent is not connected"),
	} {
		outcome, _ := session.Run(t.Context(), groupWith(variable).Cases[0])
		g.Expect(outcome).To(And(want, HaveField("Workloads", HaveLen(1))))
		evidence := strings.Join(slices.Collect(maps.Values(testenv.ReadFiles(t, filepath.Join(options.Artifacts, outcome.Artifacts)))), "\n")
		g.Expect(evidence).To(And(
			ContainSubstring("CATTLE_TOKEN=REDACTED\n"), ContainSubstring("starting with REDACTED\n"), ContainSubstring("with the password REDACTED"),
			MatchRegexp(`k3s has the settings kubelet-arg\+:\s+- eviction-hard=`)))
		g.Expect(session.Client.Typed.AppsV1().Deployments(rancher.Namespace).Delete(t.Context(), "cattle-cluster-agent", metav1.DeleteOptions{})).To(Succeed())
	}
}

// placeholderAgent expects what the real image never does.
const placeholderAgent = `
apiVersion: gauntlet/v1
kind: Scenario
name: s
deploy: [{component: rancher-agent}]
cases: [{name: c, expect: {state: ready}}]
`

func TestNodesWithStandInsNoConnectionIsReported(t *testing.T) {
	g := NewWithT(t)
	options := nodeOptions(t)
	options.Images.StandIns = true
	double := &rancherdouble.Server{ServerURL: "https://rancher.invalid"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		double.ServeHTTP(reply, r)
		w.WriteHeader(reply.Code)
		fmt.Fprint(w, strings.Replace(reply.Body.String(), "gauntlet.invalid/toolbox:root", "rancher/rancher-agent:v2.15.0", 1))
	}))
	t.Cleanup(server.Close)
	options.Rancher = rancher.Options{URL: server.URL, Token: rancherdouble.APIKey}
	overrides := scenariofile.Overrides{Fetch: fetchFrom(t), Profiles: []profile.Name{profile.RancherRestricted}}
	testenv.Shared(t, "corpus", "fleet")
	agent := planFor(t, kind.Provider{}, testenv.Root("scenarios", "rancher-agent-ready", "scenario.yaml", "as-reported"), overrides).Groups[0]
	fleet := planFor(t, kind.Provider{}, testenv.Root("scenarios", "fleet-ready", "scenario.yaml", "all-exempted"), overrides).Groups[0]
	session, err := runner.Open(t.Context(), agent, options)
	g.Expect(err).NotTo(HaveOccurred())
	for _, c := range slices.Concat(agent.Cases, fleet.Cases) {
		outcome, _ := session.Run(t.Context(), c)
		g.Expect(outcome).To(And(end(result.Skip, "only the real programs can prove this case"), HaveField("State", BeEmpty())))
	}
	placeholders := planFor(t, kind.Provider{}, testenv.WriteFiles(t, map[string]string{"s.yaml": placeholderAgent}), overrides).Groups[0]
	outcome, _ := session.Run(t.Context(), placeholders.Cases[0])
	g.Expect(outcome).To(And(HaveField("Verdict", result.Fail), HaveField("State", result.Stuck), HaveField("Modelled", ContainElement(HavePrefix("stand-in")))))
	g.Expect(session.Close(t.Context())).To(Succeed())
	_, left := double.Tokens()
	g.Expect(left).To(BeZero())
}
