package census_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
	"github.com/gauntlet-e2e/gauntlet/internal/input/census"
	"github.com/gauntlet-e2e/gauntlet/internal/input/dump"
)

// object returns one in the namespace app. It and its owner are written as apiVersion/Kind/name.
func object(id, owner, metadata, rest string) string {
	split := func(id string) string {
		parts := strings.Split(id, "/")
		last := len(parts) - 1
		return fmt.Sprintf("apiVersion: %s, kind: %s, |name: %s", strings.Join(parts[:last-1], "/"), parts[last-1], parts[last])
	}
	if owner != "" {
		metadata += " ownerReferences: [{controller: true, " + strings.Replace(split(owner), "|", "", 1) + "}]"
	}
	return "{" + strings.Replace(split(id), "|", "metadata: {", 1) + ", namespace: app, " + metadata + "}, " + rest + "}"
}

func containers(names ...string) string {
	return "containers: [{name: " + strings.Join(names, "}, {name: ") + "}]"
}

func template(names ...string) string {
	return "template: {spec: {" + containers(names...) + "}}"
}

func pod(name, owner, metadata string, names ...string) string {
	return object("v1/Pod/"+name, owner, metadata, "spec: {"+containers(names...)+"}")
}

func finished(pod string) string {
	return strings.TrimSuffix(pod, "}") + ", status: {phase: Succeeded}}"
}

func conclude(t *testing.T, objects []string) census.Cluster {
	counted := census.New(census.Options{Name: "dump"})
	NewWithT(t).Expect(dump.Read("dump", strings.NewReader(strings.Join(objects, "\n---\n")), counted)).To(Succeed())
	target, err := profile.Resolve(profile.Request{Kubernetes: release.V(1, 34, 0)})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return counted.Conclude(target)
}

// describe gives each pod its workload, where it is from, and its containers.
func describe(cluster census.Cluster) (lines []string) {
	for _, pod := range cluster.Pods {
		line := strings.TrimPrefix(pod.Workload, "app/") + " " + cmp.Or(pod.BuiltFrom, pod.Name) + ":"
		for container := range podspec.Containers(&pod.Spec) {
			line += " " + container.Name
		}
		if pod.Doubt != "" {
			line += "?"
		}
		lines = append(lines, line)
	}
	for _, gap := range slices.Concat(cluster.Gaps, cluster.WorkloadGaps) {
		lines = append(lines, "gap "+gap.Object)
	}
	return lines
}

func TestEveryPodThatWouldBeMadeAgainCountsOnceInAnyOrder(t *testing.T) {
	const (
		web, current, old = "apps/v1/Deployment/web", "apps/v1/ReplicaSet/web-2", "apps/v1/ReplicaSet/web-1"
		database, cron    = "example.com/v1/Database/orders", "batch/v1/CronJob/backup"
		set, rollout      = "apps/v1/StatefulSet/db", "argoproj.io/v1alpha1/Rollout/canary"
		complete          = "status: {conditions: [{type: Complete, status: 'True'}]}"
	)
	deployment := []string{
		object(web, "", "", "spec: {"+template("new")+"}"), object(current, web, "", "spec: {"+template("new")+"}"), object(old, web, "", "spec: {"+template("old")+"}"),
	}
	cronJob := object(cron, "", "", "spec: {jobTemplate: {spec: {"+template("new")+"}}}")
	statefulSet := object(set, "", "", "spec: {"+template("new")+"}, status: {updateRevision: two}")
	meshed := []string{
		"{apiVersion: v1, kind: Namespace, metadata: {name: app, labels: {mesh: 'on'}}}",
		"{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: mesh}, webhooks: [{name: mesh.example.com, " +
			"namespaceSelector: {matchLabels: {mesh: 'on'}}, rules: [{operations: [CREATE], apiGroups: [''], resources: [pods]}]}]}",
	}
	withSidecarSince := func(year string) []string {
		return slices.Concat(meshed, deployment, []string{
			statefulSet, pod("a", current, "creationTimestamp: '2025-01-01T00:00:00Z',", "new"), pod("b", set, "creationTimestamp: '"+year+"-01-01T00:00:00Z',", "new", "proxy"),
		})
	}
	for name, test := range map[string]struct{ objects, want []string }{
		"a pod from before the injection":    {withSidecarSince("2026"), []string{"Deployment/web a: new", "Deployment/web Deployment: new proxy?", "StatefulSet/db b: new proxy"}},
		"a pod that the injector has spared": {withSidecarSince("2024"), []string{"Deployment/web a: new", "StatefulSet/db b: new proxy"}},
		"a webhook that no pod has met":      {append(slices.Clone(meshed), cronJob), []string{"CronJob/backup CronJob: new", "gap app/CronJob/backup"}},
		"a paused rollout": {
			[]string{object(web, "", "", "spec: {paused: true, "+template("new")+"}"), deployment[2], pod("a", old, "", "old")},
			[]string{"Deployment/web a: old", "Deployment/web Deployment: new"},
		},
		"a partition": {
			[]string{
				object(set, "", "", "spec: {updateStrategy: {rollingUpdate: {partition: 1}}, "+template("new")+"}, status: {currentRevision: one, updateRevision: two}"),
				pod("a", set, "labels: {controller-revision-hash: one},", "old"),
			},
			[]string{"StatefulSet/db a: old", "StatefulSet/db StatefulSet: new"},
		},
		"an operator's evicted pod": {
			[]string{object("v1/Pod/a", database, "", "spec: {restartPolicy: Always, "+containers("db")+"}, status: {phase: Failed}")}, []string{"Database/orders a: db"},
		},
		"a dump without -A": {
			[]string{
				"{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}", pod("a", "", "", "bare"),
				"{apiVersion: v1, kind: Node, metadata: {name: one}, status: {nodeInfo: {kubeletVersion: v1.33.4+rke2r1}}}",
			},
			[]string{"Pod/a a: bare", "gap the other namespaces"},
		},
		"replicas, with an old revision": {
			slices.Concat(deployment, []string{pod("a", current, "", "new", "proxy"), pod("b", current, "", "new", "proxy"), pod("c", old, "", "old")}),
			[]string{"Deployment/web a: new proxy"},
		},
		"replicas of which one was injected": {
			slices.Concat(deployment, []string{pod("a", current, "", "new"), pod("b", current, "", "new", "proxy")}),
			[]string{"Deployment/web a: new", "Deployment/web b: new proxy"},
		},
		"only an old revision shows the injection": {append(slices.Clone(deployment), pod("c", old, "", "old", "proxy")), []string{"Deployment/web Deployment: new proxy"}},
		"filled in by a PodSecurityPolicy": {
			append(slices.Clone(deployment), pod("a", current, "annotations: {kubernetes.io/psp: restricted},", "new", "proxy")), []string{"Deployment/web Deployment: new proxy"},
		},
		"a CronJob's finished pod shows the injection": {
			[]string{cronJob, object("batch/v1/Job/backup-1", cron, "", "spec: {"+template("old")+"}, "+complete), finished(pod("a", "batch/v1/Job/backup-1", "", "old", "proxy"))},
			[]string{"CronJob/backup CronJob: new proxy"},
		},
		"a neighbour shows an injection": {
			slices.Concat(deployment, []string{cronJob, pod("a", current, "", "new", "proxy")}),
			[]string{"CronJob/backup CronJob: new", "CronJob/backup CronJob: new proxy?", "Deployment/web a: new proxy"},
		},
		"finished": {
			[]string{
				object("batch/v1/Job/once", "", "", "spec: {"+template("old")+"}, "+complete), finished(pod("a", "batch/v1/Job/once", "", "old")),
				finished(pod("b", "", "", "old")), finished(pod("c", database, "", "old")), pod("d", "", "deletionTimestamp: '2025-01-01T00:00:00Z',", "old"), pod("e", "", "", "bare"),
			},
			[]string{"Pod/e e: bare"},
		},
		"an operator's, through another custom resource": {
			[]string{object("example.com/v1/PodSet/orders", database, "", "spec: {}"), pod("a", "example.com/v1/PodSet/orders", "", "db"), pod("b", database, "", "pool"), pod("c", database, "", "pool")},
			[]string{"Database/orders a: db", "Database/orders b: pool"},
		},
		"an operator's workload": {[]string{object(set, database, "", "spec: {replicas: 0, "+template("db")+"}")}, []string{"Database/orders StatefulSet: db"}},
		"owners in a circle": {
			[]string{object(database, rollout, "", "spec: {}"), object(rollout, database, "", "spec: {}"), pod("a", database, "", "db")},
			[]string{"Database/orders a: db", "gap app/Rollout/canary"},
		},
		"a StatefulSet's current pod": {
			[]string{statefulSet, pod("a", set, "labels: {controller-revision-hash: one},", "old"), pod("b", set, "labels: {controller-revision-hash: two},", "new")},
			[]string{"StatefulSet/db b: new"},
		},
		"a StatefulSet's outdated pod": {
			[]string{statefulSet, pod("a", set, "labels: {controller-revision-hash: one},", "new", "other")},
			[]string{"StatefulSet/db StatefulSet: new other?", "StatefulSet/db StatefulSet: new"},
		},
		"an operator's old ReplicaSets": {
			[]string{
				object(old, rollout, "creationTimestamp: '2025-01-01T00:00:00Z',", "spec: {replicas: 0, "+template("old")+"}"),
				object(current, rollout, "creationTimestamp: '2025-02-01T00:00:00Z',", "spec: {replicas: 0, "+template("new")+"}"),
			},
			[]string{"Rollout/canary ReplicaSet: new"},
		},
		"a custom workload with no pod": {[]string{object(rollout, "", "", "spec: {"+template("new")+"}")}, []string{"Rollout/canary Rollout: new"}},
		"a dump without owners":         {[]string{pod("a", current, "", "new")}, []string{"ReplicaSet/web-2 a: new", "gap every ReplicaSet"}},
		"a dump without pods":           {[]string{object(web, "", "", "spec: {"+template("new")+"}, status: {replicas: 1}")}, []string{"Deployment/web Deployment: new", "gap every Pod"}},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(19, 0))
			for range 5 {
				NewWithT(t).Expect(describe(conclude(t, test.objects))).To(ConsistOf(test.want))
				random.Shuffle(len(test.objects), reflect.Swapper(test.objects))
			}
		})
	}
}

func TestALivePodIsSentAsItWasRequested(t *testing.T) {
	const spec = `spec: {nodeName: node-1, priority: 5, ephemeralContainers: [{name: debug}],
  containers: [{name: app, env: [{name: PASSWORD, value: hunter2}], volumeMounts: [
    {name: kube-api-access-x7k2p, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}, {name: github-token-creds, mountPath: /login}]}],
  volumes: [{name: kube-api-access-x7k2p, projected: {}}, {name: github-token-creds, secret: {}}, {name: data, hostPath: {path: /data}}]}`
	sent := conclude(t, []string{object("v1/Pod/a", "", "annotations: {note: hunter2},", spec)}).Pods[0]
	g := NewWithT(t)
	g.Expect(sent.String()).To(And(ContainSubstring("/data"), ContainSubstring("/login"), Not(MatchRegexp("hunter2|node-1|debug|kube-api-access"))))
	g.Expect(sent.Spec.Priority).To(BeNil())
}
