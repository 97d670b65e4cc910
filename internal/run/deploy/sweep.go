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

const anyKind = ""

// createdFor returns the resources that controllers create for a workload of this kind, or of anyKind.
func createdFor(kind string) (resources []schema.GroupVersionResource) {
	for resource, owners := range map[schema.GroupVersionResource][]string{
		appsv1.SchemeGroupVersion.WithResource("replicasets"):            {"Deployment"},
		appsv1.SchemeGroupVersion.WithResource("controllerrevisions"):    {"DaemonSet", "StatefulSet"},
		batchv1.SchemeGroupVersion.WithResource("jobs"):                  {"CronJob"},
		corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"): {"StatefulSet"},
	} {
		if kind == anyKind || slices.Contains(owners, kind) {
			resources = append(resources, resource)
		}
	}
	return append(resources, corev1.SchemeGroupVersion.WithResource("pods"))
}

// possibleIn filters the resources to those that a namespace of the case can hold. Where no pod runs, only the case and a few controllers
// create objects.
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
		possible = append(possible, mapping.Resource.Resource)
		if object.Role() == manifest.Workload {
			for _, created := range createdFor(object.Body.GetKind()) {
				possible = append(possible, created.Resource)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(resource schema.GroupVersionResource) bool { return !slices.Contains(possible, resource.Resource) })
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
