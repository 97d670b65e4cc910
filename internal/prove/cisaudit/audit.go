// Package cisaudit applies the API objects of the CIS profiles, and holds a running cluster to the CIS Kubernetes Benchmark.
package cisaudit

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
)

// removeBound is for deleting the audit's own objects.
const removeBound = 5 * time.Second

// Report is what an audit found.
type Report struct {
	Benchmark []result.CISControl
	// Controls are the proofs of behaviour.
	Controls []result.Control
}

type auditor struct {
	client    *kube.Client
	nodes     []cluster.Node
	traits    cluster.Traits
	hardening profile.Profile
	supplier  *image.Supplier
	// namespace holds all that the audit creates.
	namespace string
	found     snapshot
}

// Audit reads a running cluster back. The profile says only which controls may be unmet. The error names each proof
// that failed and each other control that is unmet, and the report is then complete all the same.
// A profile that does not harden nodes has an empty report.
func Audit(ctx context.Context, client *kube.Client, running cluster.Cluster, hardening profile.Profile, supplier *image.Supplier) (Report, error) {
	if !hardening.HardensNodes() {
		return Report{}, nil
	}
	nodes := running.Nodes()
	if len(nodes) == 0 {
		return Report{}, errors.New("the CIS benchmark is read from nodes, and this cluster has none; use a provider with nodes")
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: kube.ControlPrefix}}
	namespace, err := client.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if err != nil {
		return Report{}, fmt.Errorf("creating a namespace for the CIS controls: %w", err)
	}
	a := &auditor{client: client, nodes: nodes, traits: running.Traits(), hardening: hardening, supplier: supplier, namespace: namespace.Name}
	report, err := a.audit(ctx)
	return report, errors.Join(err, a.removeNamespace(ctx))
}

func (a *auditor) audit(ctx context.Context) (Report, error) {
	if err := a.client.AwaitServiceAccount(ctx, a.namespace, defaultAccount); err != nil {
		return Report{}, err
	}
	if err := a.read(ctx); err != nil {
		return Report{}, fmt.Errorf("reading the cluster for the CIS benchmark: %w", err)
	}
	controls, failed := a.prove(ctx)
	benchmark, unmet := evaluate(a.found, a.hardening)
	// A cluster that hardens itself chooses its own settings, so unmet controls are only reported. The proofs still have to pass, and
	// so does its network, since a workload could otherwise rely on traffic that the profile forbids.
	if a.traits.EnforcesOwnProfile && a.found.enforcesPolicies {
		unmet = nil
	}
	return Report{Benchmark: benchmark, Controls: controls}, errors.Join(failed, unmet)
}

// removeNamespace deletes the pods itself, since the namespace controller waits five seconds before it starts.
func (a *auditor) removeNamespace(ctx context.Context) error {
	ctx, cancel := timeout.Within(context.WithoutCancel(ctx), removeBound, "removing the namespace "+a.namespace)
	defer cancel()
	core := a.client.Typed.CoreV1()
	err := core.Pods(a.namespace).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{})
	if err == nil {
		err = core.Namespaces().Delete(ctx, a.namespace, metav1.DeleteOptions{})
	}
	if err != nil {
		return fmt.Errorf("removing the namespace %s: %w", a.namespace, err)
	}
	return nil
}

const (
	toolboxUser      = "1000"
	toolboxContainer = "toolbox"
	defaultAccount   = "default"
	roleLabel        = "role"
)

// toolboxPod returns a pod that meets the restricted level.
func toolboxPod(role string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "gauntlet-" + role, Labels: map[string]string{roleLabel: role}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: toolboxContainer, Image: image.Toolbox(toolboxUser), SecurityContext: control.RestrictedContext(),
		}}},
	}
}

// dryRun returns the pod as admission leaves it, without storing it.
func (a *auditor) dryRun(ctx context.Context, namespace string, pod *corev1.Pod) (*corev1.Pod, error) {
	return a.client.Typed.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}
