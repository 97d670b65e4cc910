package runner_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// randomWorkloads returns several workloads of each kind. Their settings break each layer of admission in some combinations, and none in others.
func randomWorkloads(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var documents []string
	for i := range 5 {
		for _, kind := range []string{"Pod", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob"} {
			context := pick(
				"{}", "{privileged: true}", "{runAsUser: 0}", "{runAsUser: 1234, capabilities: {add: [NET_ADMIN]}}",
				"{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}",
				"{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}")
			extra := pick("", "", "", "hostNetwork: true, ", "securityContext: {fsGroup: 7}, ", "volumes: [{name: data, hostPath: {path: /data}}], ",
				"initContainers: [{name: first, image: registry.example/w:1}], ")
			// Each kind gets one pod that any profile admits, and one that only a claim in the place of its volume can save.
			if i < 2 {
				context = "{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}"
				extra = []string{"", "volumes: [{name: data, hostPath: {path: /data}}], "}[i]
			}
			spec := fmt.Sprintf("%sserviceAccountName: %s, containers: [{name: main, image: registry.example/w:1, ports: [{containerPort: 80}], securityContext: %s}]",
				extra, pick("default", "granted"), context)
			documents = append(documents, workloadOf(kind, fmt.Sprint(strings.ToLower(kind), i), spec, i == 4 && random.IntN(2) == 0))
		}
	}
	return strings.Join(documents, "\n---\n")
}

func workloadOf(kind, name, podSpec string, isDormant bool) string {
	template := fmt.Sprintf("template: {metadata: {labels: {app: %s}}, spec: {%s}}", name, podSpec)
	once := fmt.Sprintf("template: {spec: {restartPolicy: Never, %s}}", podSpec)
	replicas := map[bool]int{true: 0, false: 2}[isDormant]
	apiVersion := "apps/v1"
	spec := fmt.Sprintf("selector: {matchLabels: {app: %s}}, %s", name, template)
	switch kind {
	case "Pod":
		apiVersion = "v1"
		spec = podSpec
	case "ReplicationController":
		apiVersion = "v1"
		spec = fmt.Sprintf("replicas: %d, %s", replicas, template)
	case "Job":
		apiVersion = "batch/v1"
		spec = fmt.Sprintf("parallelism: %d, %s", replicas, once)
	case "CronJob":
		apiVersion = "batch/v1"
		spec = fmt.Sprintf("schedule: '@daily', suspend: %t, jobTemplate: {spec: {%s}}", isDormant, once)
	case "StatefulSet":
		spec += fmt.Sprintf(", replicas: %d, serviceName: s, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]", replicas)
	case "Deployment", "ReplicaSet":
		spec += fmt.Sprintf(", replicas: %d", replicas)
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", apiVersion, kind, name, spec)
}

const grantedAccount = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: granted}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: granted}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [use]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: granted}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: granted}
subjects: [{kind: ServiceAccount, name: granted}]
---
`

// controllersWork are conditions that only what a controller adds or sends can meet. Each is a policy's name, its resource and its expression.
func controllersWork() [][3]string {
	return [][3]string{
		{"hash", "pods", "has(object.metadata.labels) && 'pod-template-hash' in object.metadata.labels && object.metadata.labels.app.endsWith('0')"},
		{"ordinal", "pods", "object.metadata.name == 'statefulset0-0' && object.spec.hostname == object.metadata.name"},
		{"toleration", "pods", "object.spec.tolerations.exists(t, t.key == 'node.kubernetes.io/disk-pressure') && has(object.spec.affinity)"},
		{"job", "pods", "has(object.metadata.labels) && 'job-name' in object.metadata.labels && object.metadata.ownerReferences[0].kind == 'Job'"},
		{"creator", "pods", "request.userInfo.username.endsWith(':replication-controller')"},
		{"replicaset", "replicasets", "object.metadata.name.startsWith('deployment1') && object.spec.replicas == 2 && has(object.metadata.annotations) && request.userInfo.username.endsWith(':deployment-controller')"},
		{"claim", "persistentvolumeclaims", "object.metadata.name == 'data-statefulset1-0'"},
	}
}

func policiesOnControllersWork() (policies string) {
	for _, one := range controllersWork() {
		policies += fmt.Sprintf(`---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints: {resourceRules: [{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE], resources: [%[2]s]}]}
  validations: [{expression: "!(%[3]s)"}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}
`, one[0], one[1], one[2])
	}
	return policies
}

// judgement is a result without its namespace, and without the messages, which quote generated names.
func judgement(r result.Result) (lines []string) {
	for _, workload := range r.Workloads {
		lines = append(lines, fmt.Sprint(workload.Workload, " ", workload.State, workload.NotReached))
	}
	for sort, found := range map[string][]violation.Violation{"refused": r.Violations, "exempt": r.Exempted, "warned": r.Warnings} {
		for _, one := range found {
			lines = append(lines, sort+" "+one.String())
		}
	}
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], r.Case+"/", "")
	}
	slices.Sort(lines)
	return lines
}

func TestDryRunsAndRealControllersGiveTheSameViolations(t *testing.T) {
	for seed, cluster := range []string{
		"{profile: baseline}", "{profile: restricted}", "{profile: rancher-restricted}", "{profile: rke2-cis}", "{profile: rke2-cis, kubernetes: '1.24'}",
		"{profile: openshift-4}", "{profile: openshift-3.11}", "{profile: privileged, policies: [policies.yaml]}",
	} {
		t.Run(cluster, func(t *testing.T) {
			g := NewWithT(t)
			scenario := "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ncluster: " + cluster + "\ncases:\n"
			for _, path := range []result.Path{result.DryRuns, result.Controllers} {
				scenario += fmt.Sprintf("  - {name: %[1]s, deploy: [{manifest: all.yaml, namespace: %[1]s}], expect: {state: admitted}}\n", path)
			}
			dir := testenv.WriteFiles(t, map[string]string{
				"s.yaml": scenario, "policies.yaml": policiesOnControllersWork(), "all.yaml": grantedAccount + randomWorkloads(rand.New(rand.NewPCG(uint64(seed), 19))),
			})
			planned := planOf(t, filepath.Join(dir, "s.yaml"), scenariofile.Overrides{})
			planned.Groups[0].Cases[1].JudgeBy = result.Controllers
			results := runPlan(t, planned, localOptions(t))

			predicted := results[string(result.DryRuns)]
			observed := results[string(result.Controllers)]
			g.Expect(predicted.JudgedBy).To(Equal(result.DryRuns))
			g.Expect(observed.JudgedBy).To(Equal(result.Controllers))
			g.Expect(observed.Workloads).To(And(
				HaveLen(40), ContainElement(HaveField("State", result.Admitted)), ContainElement(HaveField("State", result.Blocked)), Not(ContainElement(HaveField("State", result.Stuck)))))
			g.Expect(judgement(predicted)).To(ConsistOf(judgement(observed)))
			for i := 0; strings.Contains(cluster, "policies") && i < len(controllersWork()); i++ {
				g.Expect(predicted.Violations).To(ContainElement(HaveField("Rule", controllersWork()[i][0])))
			}
		})
	}
}
