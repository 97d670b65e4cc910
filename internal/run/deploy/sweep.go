package deploy

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

type uidSet map[types.UID]bool

const dropFinalizersPatch = `{"metadata":{"finalizers":null}}`

func dropFinalizers() client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(dropFinalizersPatch))
}

// offspring are the resources that controllers create for workloads.
func offspring() []schema.GroupVersionResource {
	return []schema.GroupVersionResource{
		appsv1.SchemeGroupVersion.WithResource("replicasets"),
		appsv1.SchemeGroupVersion.WithResource("controllerrevisions"),
		batchv1.SchemeGroupVersion.WithResource("jobs"),
		corev1.SchemeGroupVersion.WithResource("pods"),
		corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"),
	}
}

// possibleIn returns those of the resources that a namespace of the case's can hold. Where no pod runs, nothing but the case and
// the control plane's few controllers has made any.
func (d *Deployment) possibleIn(namespace string, all []schema.GroupVersionResource) []schema.GroupVersionResource {
	if d.runsPods() || d.IsShared {
		return all
	}
	possible := []string{"events", "serviceaccounts"}
	if !d.Client.Version.AtLeast(1, 24, 0) {
		possible = append(possible, "secrets")
	}
	// What a step has deleted may have left a claim behind.
	for _, applied := range d.applied {
		object := applied.Stored
		if object.Body == nil || object.Body.GetNamespace() != namespace {
			continue
		}
		mapping, err := d.objects.RESTMapper().RESTMapping(object.GroupKind())
		if err != nil {
			return all
		}
		possible = append(append(possible, mapping.Resource.Resource), madeFor(object)...)
	}
	return slices.DeleteFunc(slices.Clone(all), func(resource schema.GroupVersionResource) bool { return !slices.Contains(possible, resource.Resource) })
}

// madeFor names the resources that controllers create for an object.
func madeFor(object manifest.Object) []string {
	if object.Role() != manifest.Workload {
		return nil
	}
	return append(map[string][]string{
		"Deployment": {"replicasets"}, "CronJob": {"jobs"}, "DaemonSet": {"controllerrevisions"}, "StatefulSet": {"controllerrevisions", "persistentvolumeclaims"},
	}[object.Body.GetKind()], "pods")
}

// sweep deletes all of the resources in a namespace but the objects to keep, until a list shows none left.
func (d *Deployment) sweep(ctx context.Context, namespace string, resources []schema.GroupVersionResource, keep uidSet) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentRequests)
	for _, resource := range resources {
		group.Go(func() error {
			return timeout.Poll(ctx, func(ctx context.Context) error { return d.sweepOnce(ctx, namespace, resource, keep) })
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("emptying the namespace %s: %w", namespace, err)
	}
	return nil
}

// sweepOnce returns nil only if there was nothing to delete.
func (d *Deployment) sweepOnce(ctx context.Context, namespace string, resource schema.GroupVersionResource, keep uidSet) error {
	objects := d.Client.Metadata.Resource(resource).Namespace(namespace)
	list, err := objects.List(ctx, metav1.ListOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	left := slices.DeleteFunc(list.Items, func(item metav1.PartialObjectMetadata) bool { return keep[item.UID] })
	if len(left) == 0 {
		return nil
	}
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, item := range left {
		err := objects.Delete(ctx, item.Name, now)
		if err == nil && len(item.Finalizers) > 0 {
			_, err = objects.Patch(ctx, item.Name, types.MergePatchType, []byte(dropFinalizersPatch), metav1.PatchOptions{})
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return fmt.Errorf("%d %s were left", len(left), resource.Resource)
}
