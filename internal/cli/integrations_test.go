package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func (w workplace) tool(name string, arguments ...string) *exec.Cmd {
	if _, err := exec.LookPath(name); err != nil {
		testenv.Lacking(w.t, err.Error())
	}
	command := exec.Command(name, arguments...)
	command.Dir = w.dir
	command.Env = w.command().Env
	command.Env = append(command.Env,
		"HELM_DATA_HOME="+w.path("helm"), "HELM_CONFIG_HOME="+w.path("helm"), "HELM_CACHE_HOME="+w.path("helm"), "PRE_COMMIT_HOME="+w.path("pre-commit"), "KUBECONFIG="+w.path("none"))
	return command
}

func ran(command *exec.Cmd) finished {
	output, _ := command.CombinedOutput()
	return finished{Status: command.ProcessState.ExitCode(), Stdout: string(output)}
}

// The action's other steps need GitHub, or only build the program.
func TestTheActionHandsItsInputsToTheCommandAsText(t *testing.T) {
	var action struct {
		Runs struct {
			Steps []struct {
				ID, Run string
				Env     map[string]string
			}
		}
	}
	files := exampleChart(t)
	files["my $(values).yaml"] = "pod: {security: {runAsNonRoot: false}}"
	w := newWorkplace(t, files)
	text, err := os.ReadFile(testenv.Root("action.yml"))
	w.Expect(errors.Join(err, yaml.Unmarshal(text, &action))).To(Succeed())
	given := map[string]string{
		"steps.build.outputs.program": os.Getenv(programVariable), "inputs.paths": "examples/chart\n", "inputs.namespace": "app",
		"inputs.values": "my $(values).yaml\n", "inputs.artifacts": "artifacts", "inputs.args": "--release\nshop\n",
	}

	step := action.Runs.Steps[len(action.Runs.Steps)-1]
	command := w.tool("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
	command.Env = append(command.Env, "GITHUB_ACTIONS=true", "GITHUB_OUTPUT="+w.path("outputs"))
	for name, expression := range step.Env {
		command.Env = append(command.Env, name+"="+given[strings.Trim(expression, "${} ")])
	}
	w.Expect(w.finish(command)).To(ends(1, "::error file=examples/chart/templates/deployment.yaml,line=2,title=psa/runAsNonRoot::psa/runAsNonRoot on app/Deployment/shop"))
	w.Expect(w.read("outputs")).To(Equal("status=1\n"))
}

func (w workplace) cloneOfTheProject() string {
	w.Expect(ran(w.tool("git", "clone", testenv.Root(), "project"))).To(HaveField("Status", 0))
	return w.path("project")
}

func TestNightlyHelmRunsThePlugin(t *testing.T) {
	w := newWorkplace(t, exampleChart(t))
	w.Expect(ran(w.tool("helm", "plugin", "install", w.cloneOfTheProject()))).To(ends(0, "Installed plugin: gauntlet"))
	w.Expect(ran(w.tool("helm", "gauntlet", "examples/chart", "-n", "app"))).To(ends(1, "blocked:    app/Deployment/web"))
	w.Expect(ran(w.tool("helm", "gauntlet", "examples/chart", "--set", "pod.security.seccompProfile.type=RuntimeDefault"))).To(ends(0, "default/Deployment/web"))
}

func TestNightlyPreCommitRunsTheHook(t *testing.T) {
	w := newWorkplace(t, exampleChart(t))
	project := w.cloneOfTheProject()
	revision := ran(w.tool("git", "-C", project, "rev-parse", "HEAD")).Stdout
	w.write(".pre-commit-config.yaml", fmt.Sprintf("repos: [{repo: %s, rev: %q, hooks: [{id: gauntlet-check, args: [examples/chart]}]}]", project, strings.TrimSpace(revision)))
	w.Expect([]finished{ran(w.tool("git", "init")), ran(w.tool("git", "add", "examples", ".pre-commit-config.yaml"))}).To(HaveEach(HaveField("Status", 0)))

	// pre-commit has a GOPATH of its own, into which it would download every module again.
	t.Setenv("GOMODCACHE", strings.TrimSpace(ran(w.tool("go", "env", "GOMODCACHE")).Stdout))
	w.Expect(ran(w.tool("pre-commit", "run"))).To(ends(1, "set by the value pod.security.seccompProfile.type"))
	w.write("examples/chart/values.yaml", strings.Replace(w.read("examples/chart/values.yaml"), "runAsNonRoot: true", "{runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}", 1))
	w.Expect(ran(w.tool("git", "add", "examples"))).To(HaveField("Status", 0))
	w.Expect(ran(w.tool("pre-commit", "run"))).To(ends(0, "Passed"))
}

func TestNightlyHelmInstallsRealChartsWithTheirValues(t *testing.T) {
	for _, test := range []struct {
		chart, profile string
		pods           int
	}{{"grafana", "openshift-4", 1}, {"traefik", "openshift-4", 1}, {"prometheus", "restricted", 4}} {
		w := newWorkplace(t, nil)
		path := testenv.Shared(t, "charts", test.chart)
		ended := w.run("check", path, "--profile", test.profile, "-n", "app", "--fix")
		_, next, _ := strings.Cut(ended.Stdout, "\nNext: helm ")

		record, _ := w.keep(t, "up", "--profile", test.profile)
		w.Expect(ran(w.tool("helm", append(strings.Fields(next), "--create-namespace", "--kubeconfig", record.Kubeconfig)...))).To(ends(0, "STATUS: deployed"))
		pods := w.connect(record).CoreV1().Pods("app")
		w.Eventually(func() (*corev1.PodList, error) { return pods.List(t.Context(), metav1.ListOptions{}) }, patience).Should(HaveField("Items", HaveLen(test.pods)), test.chart)
		w.Expect(w.run("down")).To(HaveField("Status", 0))
	}
}
