package run

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// startCaller runs a pod from which a probe can ask a Service. The pod is gauntlet's own, so it is no workload to judge, and its
// failure is an error.
func (d *deployer) startCaller(ctx context.Context, namespace string) (_ *corev1.Pod, stop func() error, _ error) {
	starting, cancel := timeout.Within(ctx, d.Timeouts.Apply+d.Timeouts.Settle, "starting the pod that asks the Service")
	defer cancel()
	pod := d.callerPod(namespace)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		return nil, nil, err
	}
	objects, err := d.images.supply(starting, []manifest.Object{{Body: &unstructured.Unstructured{Object: fields}, Origin: "a probe"}})
	if err != nil {
		return nil, nil, err
	}
	if err := d.deployment.Namespaces(starting, objects); err != nil {
		return nil, nil, err
	}
	if err := d.deployment.Workloads(starting, objects); err != nil {
		return nil, nil, err
	}
	stop = func() error {
		stopping, cancel := timeout.Within(ctx, d.Timeouts.Apply, "removing the pod that asked the Service")
		defer cancel()
		return d.deployment.Withdraw(stopping, objects)
	}
	sent := d.deployment.Applied()
	if err := d.awaitCaller(starting, sent[len(sent)-1]); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("the pod that is to ask the Service does not run in %s; name another namespace in from: %w", namespace, err), stop())
	}
	return pod, stop, nil
}

func (d *deployer) awaitCaller(ctx context.Context, caller deploy.Applied) error {
	if caller.Refusal != "" {
		return errors.New(caller.Refusal)
	}
	query := observe.Query{Applied: []deploy.Applied{caller}, Ready: true, SkipStability: true, RunningOn: d.runningOn, Superseded: d.deployment.Superseded, Timeouts: d.Timeouts}
	report, err := d.guard.Watcher.Await(ctx, query)
	if seen := report.Observation(); err == nil && seen.State != result.Ready {
		return fmt.Errorf("it is %s: %s", seen.State, seen.Reason)
	}
	return err
}

func (d *deployer) callerPod(namespace string) *corev1.Pod {
	security := control.RestrictedContext()
	// The SCCs before 4.11 allow no seccomp profile, and later ones fill it in.
	if d.guard.Profile.OpenShift != nil {
		security.SeccompProfile = nil
	}
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "gauntlet-probe-" + rand.String(5), Labels: map[string]string{"gauntlet/role": "probe"}},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(0)),
			Containers: []corev1.Container{{Name: "caller", Image: image.Toolbox("1000"), SecurityContext: security}},
		},
	}
}
