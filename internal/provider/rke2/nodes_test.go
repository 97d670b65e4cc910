//go:build nodes

package rke2_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/rke2"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
	"github.com/gauntlet-e2e/gauntlet/suites"
)

// These tests run against the double in testdata, since RKE2 itself cannot be had offline.

const header = "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\n"

func doubleOptions(t *testing.T) runner.Options {
	testenv.LeavesNothing(t)
	return optionsFor(t, withDouble(t, testenv.Assets(t), release.FallbackKubernetes))
}

func withDouble(t *testing.T, assets asset.Store, version string) cluster.Provider {
	kubernetes, err := release.Kubernetes(version)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	assets.RKE2Folder = testenv.WriteFiles(t, testenv.RKE2Release(t, kubernetes.Tag()+"+rke2r1"))
	return rke2.Provider{Assets: assets}.WithDouble()
}

func optionsFor(t *testing.T, provider cluster.Provider) runner.Options {
	began := time.Now()
	return runner.Options{
		Provider: provider, Artifacts: t.ArtifactDir(), Scratch: t.TempDir(), Timeouts: timeout.Config{Boot: 4 * time.Minute},
		Progress: func(event progress.Event) { t.Logf("%4.1fs %s", time.Since(began).Seconds(), event.Task) },
	}
}

// run runs the one case of a scenario, or the built-in case that the text names.
func run(ctx context.Context, t *testing.T, options runner.Options, text string) (outcome result.Result) {
	t.Helper()
	g := NewWithT(t)
	selector := text
	if strings.Contains(text, "\n") {
		selector = testenv.WriteFiles(t, map[string]string{"s.yaml": header + text, "app.yaml": limitedPod})
	}
	builtIn, err := scenarios.BuiltIn()
	g.Expect(err).NotTo(HaveOccurred())
	selected, err := scenariofile.Select(builtIn, []string{selector})
	g.Expect(err).NotTo(HaveOccurred())
	cases, err := scenariofile.Resolve(selected, scenariofile.Overrides{})
	g.Expect(err).NotTo(HaveOccurred())
	planned, err := planner.Make(cases, planner.Describe(t.Context(), options.Provider))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(planned.Unrun).To(BeEmpty())
	g.Expect(runner.RunGroup(ctx, planned.Groups[0], options, func(only result.Result) { outcome = only })).To(Succeed())
	return outcome
}

func withConfig(config string) string {
	return "cluster: {rke2: {config: " + config + "}}\ncases: [{name: c, expect: {violations: [{source: cis, rule: profile}]}}]\n"
}

func TestNodesSplitRolesInCISModeRunACaseAndAreReconfigured(t *testing.T) {
	g := NewWithT(t)
	options := doubleOptions(t)
	outcome := run(t.Context(), t, options, `
cluster: {nodes: [worker, control-plane, etcd], rke2: {config: {profile: cis, node-name: mine}}}
deploy: [{component: fleet-agent, version: 0.9.5}]
standIns: [{image: "rancher/fleet-agent:v0.9.5", user: 1000}]
cases:
  - name: c
    expect: {violations: [{source: psa, rule: seccompProfile_restricted}]}
    steps:
      - {reconfigure: {exemptNamespaces: [cattle-fleet-system]}, expect: {state: ready}}
      - name: the controllers lost their lease meanwhile
        assert: {object: kube-system/Lease/kube-controller-manager, cel: object.spec.leaseTransitions > 0}
`)
	g.Expect(outcome).To(suites.Pass())
	g.Expect(outcome.RKE2).To(HaveSuffix("+rke2r1"))
	g.Expect(outcome.Modelled).To(HaveExactElements(HavePrefix("stand-in-image:")))
	g.Expect(outcome.NotChecked).To(ContainElement(HaveField("Object", "RKE2's setting node-name")))
	g.Expect(outcome.Controls).To(ContainElement(HaveField("Name", "Secrets are encrypted at rest")))
	g.Expect(outcome.CIS).To(ContainElement(And(HaveField("Title", "etcd demands a certificate of peers"), HaveField("Status", result.Met))))
	evidence := testenv.ReadFiles(t, filepath.Join(options.Artifacts, outcome.Artifacts))
	g.Expect(evidence["events.log"]).To(MatchRegexp(`assigned \S+ to \S+-worker-3`))
	g.Expect(evidence["etcd-1-rke2.log"]).To(And(ContainSubstring("with the token REDACTED"), ContainSubstring("--cgroup-driver=cgroupfs --eviction-hard=")))
	restarted := evidence["control-plane-2-rke2.log"]
	g.Expect(strings.Count(restarted, "Running kubelet")).To(Equal(2))
	g.Expect(strings.Count(restarted, "Imported images")).To(Equal(1))
}

func TestNodesAFatalLineIsAViolation(t *testing.T) {
	for name, text := range map[string]string{
		"profile": withConfig("{profile: cis-1.6}"), "sysctls": "rke2-cis-host/as-reported", "user": "rke2-cis-host/etcd-user",
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(run(t.Context(), t, doubleOptions(t), text)).To(And(suites.Pass(), HaveField("State", result.Blocked), HaveField("Modelled", BeEmpty())))
		})
	}
}

func failedStart(reason string) OmegaMatcher {
	return And(HaveField("Verdict", result.Error), HaveField("Reason", ContainSubstring(reason)), HaveField("Violations", BeEmpty()))
}

func TestNodesAFaultOfTheMachineOrTheKubeletIsAnError(t *testing.T) {
	for config, reason := range map[string]string{
		"{node-label: mishap=crash}":  "panic: the double was told to",
		"{node-label: mishap=fatal}":  "failed to find cpuset cgroup",
		"{kubelet-arg: no-such-flag}": "unknown flag: --no-such-flag",
	} {
		t.Run(reason, func(t *testing.T) {
			NewWithT(t).Expect(run(t.Context(), t, doubleOptions(t), withConfig(config))).To(failedStart(reason))
		})
	}
}

func TestNodesATimeOutNamesWhatWasAwaited(t *testing.T) {
	options := doubleOptions(t)
	options.Timeouts.Boot = 15 * time.Second
	NewWithT(t).Expect(run(t.Context(), t, options, withConfig("{node-label: mishap=hang}"))).To(
		failedStart("starting RKE2 took more than 15s; last seen: nothing listens on port 9345"))
}

// On cgroup v2, a command that runs before systemd has left the container's root group keeps every controller from the pods.
func TestNodesNothingRunsOnANodeUntilItHasBooted(t *testing.T) {
	options := doubleOptions(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	began := time.Now().Format(time.RFC3339Nano)
	var actions []string
	options.Progress = func(event progress.Event) {
		if event.Task == "installing RKE2" {
			actions = testenv.Docker(t, "events", "--since", began, "--until", time.Now().Format(time.RFC3339Nano), "--format", "{{.Action}}")
			cancel(errors.New("booted"))
		}
	}
	g := NewWithT(t)
	g.Expect(run(ctx, t, options, withConfig("{node-label: mishap=hang}"))).To(failedStart("booted"))
	g.Expect(actions).To(And(ContainElement("start"), Not(ContainElement(HavePrefix("exec_")))))
}

func TestNodesAnInterruptAtAnyStageLeavesNothing(t *testing.T) {
	for _, task := range []string{"creating the nodes", "installing RKE2", "starting RKE2's units"} {
		t.Run(task, func(t *testing.T) {
			options := doubleOptions(t)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			options.Progress = func(event progress.Event) {
				if event.Task == task {
					time.AfterFunc(100*time.Millisecond, func() { cancel(errors.New("interrupted")) })
				}
			}
			NewWithT(t).Expect(run(ctx, t, options, withConfig("{node-label: mishap=hang}"))).To(failedStart("interrupted"))
		})
	}
}
