package cli

import (
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// carriers are objects with one container, in which NAME, METADATA, SPEC and CONTAINER are to be filled in.
func carriers() []string {
	const selected = "selector: {matchLabels: {a: NAME}}, template: {metadata: {labels: {a: NAME}}, spec: SPEC}"
	const once = "template: {spec: {restartPolicy: Never, containers: [CONTAINER]}}"
	var objects []string
	for _, carrier := range [][3]string{
		{"v1", "Pod", "spec: SPEC"},
		{"v1", "PodTemplate", "template: {spec: SPEC}"},
		{"v1", "ReplicationController", "spec: {replicas: 0, template: {metadata: {labels: {a: NAME}}, spec: SPEC}}"},
		{"apps/v1", "Deployment", "spec: {" + selected + "}"},
		{"apps/v1", "Deployment", "spec: {replicas: 0, " + selected + "}"},
		{"apps/v1", "Deployment", "spec: {paused: true, " + selected + "}"},
		{"apps/v1", "StatefulSet", "spec: {replicas: 0, serviceName: a, " + selected + "}"},
		{"apps/v1", "DaemonSet", "spec: {" + selected + "}"},
		{"batch/v1", "Job", "spec: {suspend: true, " + once + "}"},
		{"batch/v1", "CronJob", "spec: {schedule: '@daily', suspend: true, jobTemplate: {spec: {" + once + "}}}"},
		{"argoproj.io/v1alpha1", "Rollout", "spec: {" + selected + "}"},
		{"argoproj.io/v1alpha1", "Workflow", "spec: {templates: [{name: a, script: CONTAINER}]}"},
		{"argoproj.io/v1alpha1", "WorkflowTemplate", "spec: {templates: [{name: a, dag: {tasks: [{name: b, inline: {container: CONTAINER}}]}}]}"},
		{"tekton.dev/v1", "Pipeline", "spec: {finally: [{name: a, taskSpec: {sidecars: [CONTAINER]}}]}"},
		{"serving.knative.dev/v1", "Service", "spec: {template: {spec: {containerConcurrency: 1, containers: [CONTAINER]}}}"},
		{"keda.sh/v1alpha1", "ScaledJob", "spec: {jobTargetRef: {" + once + "}}"},
		{"apps.openshift.io/v1", "DeploymentConfig", "spec: {template: {spec: SPEC}}"},
		{"monitoring.coreos.com/v1", "ServiceMonitor", "spec: {anything: [{deep: SPEC}]}"},
		{"example.com/v1", "Unheard", "spec: {workers: {a: {pod: SPEC}}}"},
	} {
		objects = append(objects, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: NAME METADATA}, %s}\n", carrier[0], carrier[1], carrier[2]))
	}
	return objects
}

// plantedInput returns a folder with a good workload, and one more object of some kind in some place. With the same seed, only
// that object's container differs between an input that is privileged and one that is not.
func plantedInput(seed uint64, isPrivileged bool) map[string]string {
	const chart = "{apiVersion: v2, name: %s, version: 1.0.0}"
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	container := func(name string, isPrivileged bool) string {
		return fmt.Sprintf("{name: %s, image: a, securityContext: {privileged: %t}}", name, isPrivileged)
	}
	spec := pick("{containers: [CONTAINER]}", "{containers: ["+container("first", false)+", CONTAINER]}", "{containers: ["+container("first", false)+"], initContainers: [CONTAINER]}")
	object := strings.Replace(carriers()[seed%uint64(len(carriers()))], "SPEC", spec, 1)
	object = strings.NewReplacer("NAME", "planted", "CONTAINER", container("planted", isPrivileged)).Replace(object)
	files := map[string]string{"in/good.yaml": compliant("good")}
	dir := path.Join("in", pick("", "a b", ".hidden", "artifacts", "deep/er", "tests", "cases", "charts", "templates"))
	name := pick("a.yaml", "a.YML", "a", "a.txt", ".a.yaml", "values.yaml", "results.json", "README.md", "a.yaml.bak")
	metadata := ""
	switch pick("folder", "kustomization", "below a chart", "template", "template", "template") {
	case "kustomization":
		dir = path.Join(dir, "k")
		files[path.Join(dir, "kustomization.yaml")] = "resources: [" + name + "]"
	case "below a chart":
		files[path.Join(dir, "c", "Chart.yaml")] = fmt.Sprintf(chart, "c")
		dir = path.Join(dir, "c", pick("examples", "ci", "files/more"))
	case "template":
		dir = path.Join(dir, "c")
		for files[path.Join(dir, "Chart.yaml")] = fmt.Sprintf(chart, "c"); random.IntN(3) == 0; files[path.Join(dir, "Chart.yaml")] = fmt.Sprintf(chart, "sub") {
			dir = path.Join(dir, "charts", "sub")
		}
		dir = path.Join(dir, "templates", pick("", "tests"))
		name = strings.TrimPrefix(name, ".")
		if hook := pick("", "test", "test-success", "pre-install", "post-upgrade", "pre-rollback", "post-delete", "'test, pre-delete'"); hook != "" {
			metadata = ", annotations: {helm.sh/hook: " + hook + "}"
		}
		object = pick("{{ if true }}", "{{ if .Release.IsUpgrade }}", "{{ if gt .Release.Revision 1 }}") + object + "{{ end }}"
	}
	files[path.Join(dir, name)] = strings.Replace(object, " METADATA", metadata, 1)
	return files
}

// checkPlanted accepts the unknown kind, so that only the container can keep a run from passing.
func checkPlanted(t *testing.T, from, to uint64) {
	shared := newWorkplace(t, nil)
	record, _ := shared.keep(t, "up", "--profile", "baseline")
	defer func() { shared.Expect(shared.run("down")).To(HaveField("Status", 0)) }()
	for seed := from; seed < to; seed++ {
		for _, isPrivileged := range []bool{true, false} {
			files := plantedInput(seed, isPrivileged)
			w := newWorkplace(t, files)
			command := w.command("check", "in", "--profile", "baseline", "--cluster", record.Name, "--accept-unchecked", "Unheard")
			want := ends(0, "0 failed")
			if isPrivileged {
				want = ends(1, " by psa/privileged")
			}
			w.Expect(w.finish(withEnv(command, "GAUNTLET_STATE="+shared.path("state")))).To(want, "seed %d: %q", seed, files)
		}
	}
}

func TestAPlantedContainerNeverPasses(t *testing.T) {
	checkPlanted(t, 0, uint64(len(carriers())))
}

func TestNightlyAPlantedContainerNeverPasses(t *testing.T) {
	checkPlanted(t, uint64(len(carriers())), 300)
}
