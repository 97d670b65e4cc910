//go:build nodes

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func existingFiles() map[string]string {
	const pod = "{terminationGracePeriodSeconds: 0, hostPID: %t, containers: [{name: c, image: 'gauntlet.invalid/pause:1'}]}"
	deployment := "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}}, " +
		"template: {metadata: {labels: {a: b}}, spec: " + pod + "}}}\n"
	return map[string]string{
		"web.yaml":    fmt.Sprintf(deployment, false) + "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web}}\n",
		"host.yaml":   fmt.Sprintf(deployment, true),
		"adopts.yaml": strings.NewReplacer("Deployment", "ReplicaSet", "{a: b}", "{by: them}").Replace(fmt.Sprintf(deployment, true)),
		"claims.yaml": strings.NewReplacer("Deployment", "StatefulSet", "selector:", "volumeClaimTemplates: [{metadata: {name: data}, "+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}], selector:").Replace(fmt.Sprintf(deployment, false)),
		"theirs.yaml":  "{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}, data: {by: the case}}",
		"relabel.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: privileged}}}",
		"s.yaml": `apiVersion: gauntlet/v1
kind: Scenario
name: s
deploy: [{manifest: web.yaml, namespace: app}]
cases:
  - {name: ready, expect: {state: ready}}
  - {name: beside-theirs, deploy: [{manifest: web.yaml}], expect: {state: ready}}
  - {name: refused, deploy: [{manifest: host.yaml, namespace: host}], expect: {violations: [{source: psa, rule: hostNamespaces}]}}
  - {name: overwrite, deploy: [{manifest: theirs.yaml}], expect: {state: admitted}}
  - {name: relabel, deploy: [{manifest: relabel.yaml}], expect: {state: admitted}}
  - {name: delete, deploy: [], steps: [{delete: {object: default/ConfigMap/theirs}, expect: {state: admitted}}]}
  - {name: adopt, deploy: [{manifest: adopts.yaml}], expect: {state: admitted}}
  - {name: claim, deploy: [{manifest: claims.yaml}], expect: {state: admitted}}
  - {name: unlabel, steps: [{patch: {object: ClusterRole/web, with: {metadata: {labels: null}}}, expect: {state: admitted}}]}
  - {name: stricter, cluster: {profile: restricted}, expect: {state: admitted}}
  - {name: older, cluster: {kubernetes: "1.30"}, expect: {state: admitted}}
  - {name: reconfigure, steps: [{reconfigure: {profile: privileged}, expect: {state: admitted}}]}
`,
		"ready.yaml": "{apiVersion: gauntlet/v1, kind: Scenario, name: ready, deploy: [{manifest: web.yaml}], cases: [{name: c, expect: {state: ready}}]}",
		"waits.yaml": "{apiVersion: gauntlet/v1, kind: Scenario, name: waits, deploy: [{manifest: web.yaml}], " +
			"cases: [{name: c, steps: [{probe: {object: default/Deployment/web, log: never, timeout: 1h}}]}]}",
	}
}

// inventory lists objects of the kinds that a run makes or could change, with their versions.
func inventory(ctx context.Context, client kubernetes.Interface) (found []string, _ error) {
	for _, path := range []string{
		"/api/v1/namespaces", "/apis/rbac.authorization.k8s.io/v1/clusterroles", "/api/v1/namespaces/default/configmaps",
		"/api/v1/namespaces/default/pods", "/api/v1/namespaces/default/persistentvolumeclaims", "/apis/apps/v1/namespaces/default/deployments",
	} {
		var list metav1.PartialObjectMetadataList
		data, err := client.CoreV1().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
		if err = errors.Join(err, json.Unmarshal(data, &list)); err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			found = append(found, path+"/"+item.Name+"@"+item.ResourceVersion)
		}
	}
	return found, nil
}

func TestNodesAClusterOfYourOwnIsLeftAsItWas(t *testing.T) {
	testenv.Sandbox(t)
	owner := newWorkplace(t, nil)
	w := newWorkplace(t, existingFiles())
	record, _ := owner.keep(t, "up", "--provider", "kind", "--profile", "baseline")
	client := owner.connect(record)
	theirs := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}}
	w.Expect(client.CoreV1().ConfigMaps("default").Create(t.Context(), theirs, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	// With no scheduler of that name, nothing changes the pod.
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "theirs", Labels: map[string]string{"by": "them"}},
		Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "c", Image: "gauntlet.invalid/pause:1"}}},
	}
	w.Expect(client.CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	before, err := inventory(t.Context(), client)
	w.Expect(err).NotTo(HaveOccurred())
	run := []string{"run", "--provider", "existing", "--kubeconfig", record.Kubeconfig, "--context", record.Name}

	finished := w.run(append(run, "s.yaml")...)
	caseEnds := func(name string, verdict result.Verdict, reason string) OmegaMatcher {
		return And(HaveField("Case", name), HaveField("Verdict", verdict), HaveField("Reason", ContainSubstring(reason)))
	}
	w.Expect(w.results()).To(HaveExactElements(
		And(caseEnds("ready", result.Pass, ""), HaveField("Profiles", []string{"baseline"}), HaveField("Provider", "existing"),
			HaveField("NotChecked", Not(ContainElement(HaveField("Object", HavePrefix("the containers on the node")))))),
		caseEnds("beside-theirs", result.Pass, ""), caseEnds("refused", result.Pass, ""),
		caseEnds("overwrite", result.Error, "default/ConfigMap/theirs was there before this run"),
		caseEnds("relabel", result.Error, "Namespace/default was there before this run"),
		caseEnds("delete", result.Error, "default/ConfigMap/theirs was there before this run"),
		caseEnds("adopt", result.Error, "default/Pod/theirs was there before this run"), caseEnds("claim", result.Pass, ""), caseEnds("unlabel", result.Pass, ""),
		caseEnds("stricter", result.Error, "the policy should be restricted:latest"),
		caseEnds("older", result.Skip, "add --kubernetes"), caseEnds("reconfigure", result.Skip, "changes no setting"),
	), finished.Stdout+finished.Stderr)
	w.Expect(inventory(t.Context(), client)).To(ConsistOf(before))

	killed := w.start(append(run, "waits.yaml")...)
	w.Eventually(inventory, patience).WithArguments(t.Context(), client).Should(ContainElement(ContainSubstring("/pods/web-")))
	for _, process := range testenv.ProcessesIn(w.dir) {
		w.Expect(syscall.Kill(process.ID, syscall.SIGSTOP)).To(Succeed())
	}
	for _, process := range testenv.ProcessesIn(w.dir) {
		w.Expect(syscall.Kill(process.ID, syscall.SIGKILL)).To(Succeed())
	}
	w.Expect(killed.Wait()).NotTo(Succeed())
	w.Eventually(testenv.ProcessesIn, patience).WithArguments(w.dir).Should(BeEmpty())
	w.Expect(w.run("clean")).To(And(HaveField("Status", 0), HaveField("Stdout", HavePrefix("removed "))))
	w.Expect(inventory(t.Context(), client)).To(ConsistOf(before))
	w.Expect(owner.run("down")).To(HaveField("Status", 0))
}

func TestNightlyANodeThatCannotBeAskedMustShowThatItLives(t *testing.T) {
	testenv.Sandbox(t)
	owner := newWorkplace(t, nil)
	w := newWorkplace(t, existingFiles())
	record, _ := owner.keep(t, "up", "--provider", "kind", "--profile", "baseline")
	node := w.docker("ps", "--format={{.Names}}")[0]
	run := []string{"run", "--provider", "existing", "--kubeconfig", record.Kubeconfig, "--context", record.Name, "ready.yaml"}

	w.docker("exec", node, "iptables", "-I", "INPUT", "-p", "tcp", "--dport", "10250", "-j", "REJECT")
	w.Expect(w.run(run...)).To(ends(0, "1 passed"))
	w.Expect(w.results()).To(HaveExactElements(HaveField("NotChecked", ContainElement(HaveField("Object", "the containers on the node "+node)))))

	// A kubelet that may not renew its Lease looks like one that has died, and still gets a pod ready.
	silence := exec.Command("docker", "exec", "--interactive", node, "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "apply", "--filename=-")
	silence.Stdin = strings.NewReader(noHeartbeats)
	w.Expect(silence.Run()).To(Succeed())
	w.Expect(w.run(run...)).To(ends(3, "shows no sign of life"))
	w.Expect(owner.run("down")).To(HaveField("Status", 0))
}

const noHeartbeats = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-heartbeats}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [coordination.k8s.io], apiVersions: [v1], operations: [UPDATE], resources: [leases]}]}
  validations: [{expression: "request.namespace != 'kube-node-lease'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-heartbeats}
spec: {policyName: no-heartbeats, validationActions: [Deny]}
`
