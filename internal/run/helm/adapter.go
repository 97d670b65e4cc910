package helm

import (
	"context"
	"errors"
	"io"
	"time"

	helmkube "helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// adapter is Helm's client with every write, and every wait, handed to a Target.
type adapter struct {
	*helmkube.Client
	ctx     context.Context
	server  *server
	release chart.Release
	target  Target
	// fault is the first error of the target. Nothing is sent after it.
	fault error
}

// Build leaves validation to the server, whose refusal is then that of the one object.
func (a *adapter) Build(reader io.Reader, _ bool) (helmkube.ResourceList, error) {
	return a.Client.Build(reader, false)
}

func (a *adapter) Create(resources helmkube.ResourceList, _ ...helmkube.ClientCreateOption) (*helmkube.Result, error) {
	return &helmkube.Result{Created: resources}, a.send(resources, a.apply)
}

func (a *adapter) Update(original, wanted helmkube.ResourceList, _ ...helmkube.ClientUpdateOption) (*helmkube.Result, error) {
	dropped := original.Difference(wanted).Filter(func(info *resource.Info) bool {
		object, err := meta.Accessor(info.Object)
		return err == nil && object.GetAnnotations()[helmkube.ResourcePolicyAnno] != helmkube.KeepPolicy
	})
	return &helmkube.Result{Updated: wanted, Deleted: dropped}, errors.Join(a.send(wanted, a.apply), a.send(dropped, a.target.Withdraw))
}

func (a *adapter) Delete(resources helmkube.ResourceList, _ metav1.DeletionPropagation) (*helmkube.Result, []error) {
	if err := a.send(resources, a.target.Withdraw); err != nil {
		return nil, []error{err}
	}
	return &helmkube.Result{Deleted: resources}, nil
}

func (a *adapter) apply(ctx context.Context, objects []manifest.Object) error {
	err := a.target.Apply(ctx, objects)
	if err == nil {
		a.server.awaitKinds(ctx, objects)
	}
	return err
}

func (a *adapter) send(resources helmkube.ResourceList, to func(context.Context, []manifest.Object) error) error {
	if a.fault != nil || len(resources) == 0 {
		return a.fault
	}
	objects := make([]manifest.Object, len(resources))
	for i, info := range resources {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(info.Object)
		if err != nil {
			return err
		}
		objects[i].Body = (&unstructured.Unstructured{Object: fields}).DeepCopy()
	}
	if objects, a.fault = a.release.Adopt(objects); a.fault == nil {
		a.fault = to(a.ctx, objects)
	}
	return a.fault
}

// OutputContainerLogsForPodList prints nothing. Logs go with a case's evidence.
func (*adapter) OutputContainerLogsForPodList(*corev1.PodList, string, func(_, _, _ string) io.Writer) error {
	return nil
}

func (a *adapter) GetWaiter(helmkube.WaitStrategy) (helmkube.Waiter, error) {
	return waiter{a}, nil
}

func (a *adapter) GetWaiterWithOptions(helmkube.WaitStrategy, ...helmkube.WaitOption) (helmkube.Waiter, error) {
	return waiter{a}, nil
}

// waiter waits for hooks alone, as Helm does by default. The target has waited for definitions and deletions.
type waiter struct{ adapter *adapter }

func (w waiter) WatchUntilReady(hook helmkube.ResourceList, _ time.Duration) error {
	return w.adapter.send(hook, w.adapter.target.AwaitHook)
}

func (waiter) Wait(helmkube.ResourceList, time.Duration) error { return nil }

func (waiter) WaitWithJobs(helmkube.ResourceList, time.Duration) error { return nil }

func (waiter) WaitForDelete(helmkube.ResourceList, time.Duration) error { return nil }
