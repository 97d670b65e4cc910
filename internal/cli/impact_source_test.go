package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// sourceCluster stands for a user's cluster: a real control plane with no hardening, which keeps an audit log of the account reader.
type sourceCluster struct {
	workplace
	cluster.Cluster
	*kube.Client
	kubernetes release.Version
	kubectl    string
	// bare are the pods that the test creates, as their operator or their user would.
	bare []*corev1.Pod
	// round counts the times that the pods have been created again.
	round int
}

func startSourceCluster(t *testing.T) *sourceCluster {
	s := &sourceCluster{workplace: newWorkplace(t, nil)}
	var err error
	s.kubernetes, err = release.Kubernetes("1.34")
	s.Expect(err).NotTo(HaveOccurred())
	assets := testenv.Assets(t)
	programs, err := assets.Kubernetes(t.Context(), s.kubernetes, []string{"kube-apiserver", "kube-controller-manager", "kubectl"}, nil)
	s.Expect(err).NotTo(HaveOccurred())
	s.kubectl = filepath.Join(programs, "kubectl")

	assets.Binaries = testenv.WriteFiles(t, map[string]string{
		"audit.yaml": "---\n{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived], rules: [{level: Metadata, users: ['system:serviceaccount:default:reader']}]}",
	})
	wrapper := fmt.Sprintf("#!/bin/sh\nexec %q \"$@\" --audit-policy-file=%q --audit-log-path=%q\n",
		filepath.Join(programs, "kube-apiserver"), filepath.Join(assets.Binaries, "audit.yaml"), s.path("audit.log"))
	s.Expect(os.WriteFile(filepath.Join(assets.Binaries, "kube-apiserver"), []byte(wrapper), 0o700)).To(Succeed())
	s.Expect(os.Symlink(filepath.Join(programs, "kube-controller-manager"), filepath.Join(assets.Binaries, "kube-controller-manager"))).To(Succeed())

	s.Cluster, err = local.Provider{Assets: assets}.Start(t.Context(), cluster.Spec{
		Name: "source", Kubernetes: s.kubernetes, Profile: s.profile(profile.Privileged), WorkDir: t.TempDir(), LogDir: t.TempDir(),
	})
	s.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { s.Expect(s.Stop(context.WithoutCancel(t.Context()))).To(Succeed()) })
	s.Client, err = kube.Connect(t.Context(), s.Cluster.RESTConfig())
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(clientcmd.WriteToFile(kube.Kubeconfig("prod", s.Cluster.RESTConfig()), s.path("kubeconfig"))).To(Succeed())
	return s
}

func (s *sourceCluster) profile(name profile.Name) profile.Profile {
	resolved, err := profile.Resolve(profile.Request{Kubernetes: s.kubernetes, Names: []profile.Name{name}})
	s.Expect(err).NotTo(HaveOccurred())
	return resolved
}

// kube runs kubectl, with the program under test as its plugin.
func (s *sourceCluster) kube(arguments ...string) finished {
	plugins := s.t.TempDir()
	s.Expect(os.Symlink(os.Getenv(programVariable), filepath.Join(plugins, pluginName))).To(Succeed())
	command := withEnv(s.command(arguments...), "KUBECONFIG="+s.path("kubeconfig"), "KUBECACHEDIR="+plugins, "PATH="+plugins+":"+os.Getenv("PATH"))
	command.Path = s.kubectl
	command.Args[0] = s.kubectl
	return s.finish(command)
}

func (s *sourceCluster) mustKube(arguments ...string) string {
	done := s.kube(arguments...)
	s.Expect(done.Status).To(BeZero(), done.Stderr)
	return done.Stdout
}

// injectProxy registers a webhook that adds a privileged container to the pods of each namespace with the label mesh.
func (s *sourceCluster) injectProxy() {
	const patch = `[{"op": "add", "path": "/spec/containers/-", "value": {"name": "proxy", "image": "example.invalid/proxy:1", "securityContext": {"privileged": true}}}]`
	served, err := pki.ServeOnLoopback(s.t.Context(), "injector", http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		var review reviewv1.AdmissionReview
		if json.NewDecoder(in.Body).Decode(&review) == nil {
			review.Response = &reviewv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: []byte(patch), PatchType: new(reviewv1.PatchTypeJSONPatch)}
			_ = json.NewEncoder(out).Encode(review)
		}
	}))
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Cleanup(func() { _ = served.Close() })
	s.Expect(s.Objects.Create(s.t.Context(), &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "mesh"},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "inject.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig:      admissionv1.WebhookClientConfig{URL: new("https://" + served.Address), CABundle: served.Authority},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"mesh": "on"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	})).To(Succeed())
}

// upstreamWorkloads returns the workloads of real charts and manifests, with what their pods need.
func (s *sourceCluster) upstreamWorkloads() (bundles []manifest.Bundle) {
	for _, name := range []string{"grafana", "traefik", "prometheus", "neuvector"} {
		_, files, err := chart.Source{Chart: testenv.Shared(s.t, "charts", name)}.Read(nil)
		s.Expect(err).NotTo(HaveOccurred())
		objects, err := chart.Release{Name: name, Namespace: name, Files: files}.Preview(s.kubernetes, nil)
		s.Expect(err).NotTo(HaveOccurred())
		bundles = append(bundles, manifest.Bundle{Namespace: name, Objects: slices.DeleteFunc(objects, func(object manifest.Object) bool { return len(chart.Events(object)) > 0 })})
	}
	for _, pattern := range []string{"argo-cd-*/*.yaml", "csi-driver-*/*.yaml", "flannel-*/*.yml", "ingress-*/cloud.yaml", "local-path-*/*.yaml", "longhorn-*/*.yaml", "metallb-*/*.yaml"} {
		files, _ := filepath.Glob(filepath.Join(testenv.Shared(s.t, "corpus", "workloads"), pattern))
		s.Expect(files).NotTo(BeEmpty(), pattern)
		for _, file := range files {
			bundles = append(bundles, manifest.Bundle{Namespace: "argocd", Objects: s.readManifest(file)})
		}
	}
	for i := range bundles {
		bundles[i].Objects = slices.DeleteFunc(bundles[i].Objects, func(object manifest.Object) bool {
			return object.Role() != manifest.Workload && !slices.Contains([]string{"Namespace", "ServiceAccount", "PriorityClass"}, object.Body.GetKind())
		})
	}
	return bundles
}

func (s *sourceCluster) readManifest(file string) []manifest.Object {
	data, err := os.ReadFile(file)
	s.Expect(err).NotTo(HaveOccurred())
	objects, err := manifest.Read(file, data)
	s.Expect(err).NotTo(HaveOccurred())
	return objects
}

// fill deploys the upstream workloads and the test's own, and waits for their pods.
func (s *sourceCluster) fill() {
	ctx := s.t.Context()
	s.injectProxy()
	objects, err := manifest.Combine(append(s.upstreamWorkloads(), manifest.Bundle{Objects: s.readManifest(filepath.Join("testdata", "impact", "own.yaml"))})...)
	s.Expect(err).NotTo(HaveOccurred())
	deployment := deploy.New(deploy.Target{Client: s.Client})
	for _, stage := range []func(context.Context, []manifest.Object) error{deployment.Namespaces, deployment.Prerequisites, deployment.Workloads} {
		s.Expect(stage(ctx, objects)).To(Succeed())
	}
	s.Expect(deployment.Refused()).To(Succeed())

	const restricted = `{"privileged": null, "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}`
	s.mustKube("-n", "tidy", "patch", "deployment/mended", "-p", `{"spec": {"template": {"spec": {"containers": [{"name": "app", "securityContext": `+restricted+`}]}}}}`)
	s.mustKube("-n", "tidy", "patch", "pod/finished", "--subresource=status", "-p", `{"status": {"phase": "Succeeded"}}`)
	owner := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Database", Name: "orders", Controller: new(true)}
	owner.UID = types.UID(s.mustKube("-n", "data", "get", "database/orders", "-o", "jsonpath={.metadata.uid}"))
	for _, name := range []string{"orders-1", "orders-2"} {
		s.bare = append(s.bare, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "data", OwnerReferences: []metav1.OwnerReference{owner}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "database", Image: "example.invalid/database:1"}}},
		})
		s.Expect(s.Objects.Create(ctx, s.bare[len(s.bare)-1].DeepCopy())).To(Succeed())
	}
	s.Expect(s.awaitPods("shop/Deployment/idle", "shop/CronJob/backup", "neuvector/CronJob/neuvector-cert-upgrader-pod")).To(BeEmpty())
}

func (s *sourceCluster) list(kinds ...string) (objects []unstructured.Unstructured) {
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetAPIVersion(filepath.Dir(kind))
		list.SetKind(filepath.Base(kind) + "List")
		s.Expect(s.Objects.List(s.t.Context(), list)).To(Succeed())
		objects = append(objects, list.Items...)
	}
	return objects
}

// awaitPods waits until each of Kubernetes' own workloads, but for the dormant ones, has a pod or a refusal. It returns those that are refused.
func (s *sourceCluster) awaitPods(dormant ...string) (refused []string) {
	s.Eventually(func() (waiting []string) {
		all := s.list("v1/Pod", "v1/Event", "apps/v1/ReplicaSet", "batch/v1/Job", "apps/v1/Deployment", "apps/v1/StatefulSet", "apps/v1/DaemonSet", "batch/v1/CronJob")
		byUID := map[types.UID]manifest.Object{}
		for i := range all {
			byUID[all[i].GetUID()] = manifest.Object{Body: &all[i]}
		}
		top := func(uid types.UID) string {
			for byUID[uid].Body != nil && metav1.GetControllerOf(byUID[uid].Body) != nil {
				uid = metav1.GetControllerOf(byUID[uid].Body).UID
			}
			if byUID[uid].Body == nil {
				return ""
			}
			return byUID[uid].ID()
		}
		hasPod := map[string]bool{}
		isRefused := map[string]bool{}
		for _, object := range byUID {
			if object.Body.GetKind() == "Pod" {
				hasPod[top(object.Body.GetUID())] = true
			} else if strings.Contains(object.Text("message"), "violates PodSecurity") {
				isRefused[top(types.UID(object.Text("involvedObject", "uid")))] = true
			}
		}
		refused = nil
		for _, object := range byUID {
			switch id := object.ID(); {
			case object.Role() != manifest.Workload, top(object.Body.GetUID()) != id, hasPod[id], slices.Contains(dormant, id):
			case isRefused[id]:
				refused = append(refused, id)
			default:
				waiting = append(waiting, id)
			}
		}
		return waiting
	}).WithTimeout(time.Minute).WithPolling(500 * time.Millisecond).Should(BeEmpty())
	return refused
}

// refusedUnder restarts the control plane with an admission file, has every pod made again, and returns the workloads that get none.
func (s *sourceCluster) refusedUnder(admissionConfig string) []string {
	ctx := s.t.Context()
	s.round++
	s.Expect(s.Reconfigure(ctx, profile.Profile{AdmissionConfig: admissionConfig})).To(Succeed())
	s.mustKube("-n", "shop", "scale", "deployment/idle", "--replicas=1")
	// A Job waits ten seconds before it replaces a pod, so the Jobs are made again too.
	jobs := s.list("batch/v1/Job", "batch/v1/CronJob")
	for _, object := range s.list("batch/v1/Job", "v1/Pod", "v1/Event") {
		s.Expect(client.IgnoreNotFound(s.Objects.Delete(ctx, &object, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground)))).To(Succeed())
	}
	for _, object := range jobs {
		if object.GetKind() == "CronJob" {
			s.mustKube("-n", object.GetNamespace(), "create", "job", fmt.Sprint(object.GetName(), "-", s.round), "--from=cronjob/"+object.GetName())
		} else if job, _ := manifest.Decode[batchv1.Job](manifest.Object{Body: &object}); len(job.OwnerReferences) == 0 {
			job.ObjectMeta = metav1.ObjectMeta{Name: job.Name, Namespace: job.Namespace}
			job.Spec.Selector = nil
			job.Spec.Template.Labels = nil
			s.Expect(s.Objects.Create(ctx, &job)).To(Succeed())
		}
	}
	refused := s.awaitPods()
	for _, pod := range s.bare {
		if err := s.Objects.Create(ctx, pod.DeepCopy()); err != nil {
			s.Expect(err).To(MatchError(ContainSubstring("violates PodSecurity")))
			refused = append(refused, pod.Namespace+"/Database/"+pod.OwnerReferences[0].Name)
		}
	}
	return sorted.Set(refused)
}
