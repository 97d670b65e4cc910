package existing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// owned is an object that is marked as created by this run.
type owned struct {
	manifest.Object
	resource schema.GroupVersionResource
}

func newOwned(kind schema.GroupVersionKind, resource schema.GroupVersionResource, object metav1.Object) owned {
	body := &unstructured.Unstructured{}
	body.SetGroupVersionKind(kind)
	body.SetNamespace(object.GetNamespace())
	body.SetName(object.GetName())
	body.SetUID(object.GetUID())
	return owned{Object: manifest.Object{Body: body}, resource: resource}
}

// sweep deletes the objects that are marked as the run's, so it also cleans up after a killed run. It removes no finalizer,
// because in the user's cluster one may guard something outside the cluster.
func sweep(ctx context.Context, client *kube.Client) error {
	found, err := findOwned(ctx, client)
	claims, claimsErr := claimsOf(ctx, client, found)
	faults := []error{err, claimsErr}
	found = append(found, claims...)
	// Delete custom resources while their operator still runs, and webhooks before the pods that serve them.
	for _, stage := range [][]manifest.Role{
		{manifest.Custom},
		{manifest.Callout, manifest.Policy},
		{manifest.Workload, manifest.Namespaced, manifest.Namespace},
		{manifest.Definition, manifest.ClusterSetting, manifest.ClusterGrant},
	} {
		faults = append(faults, remove(ctx, client, slices.DeleteFunc(slices.Clone(found), func(one owned) bool { return !slices.Contains(stage, one.Role()) })))
	}
	return errors.Join(faults...)
}

func findOwned(ctx context.Context, client *kube.Client) (found []owned, _ error) {
	// A group that does not answer is no reason to leave the others' objects.
	lists, err := client.Typed.Discovery().ServerPreferredResourcesWithContext(ctx)
	if len(lists) == 0 {
		return nil, fmt.Errorf("listing the server's resources: %w", err)
	}
	var faults []error
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists) {
		for _, described := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, described.Kind)
			resource := kind.GroupVersion().WithResource(described.Name)
			items, err := client.Metadata.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: kube.OwnerLabel + "=" + client.Owner})
			if err != nil {
				if !kube.IsRefusal(err) {
					faults = append(faults, fmt.Errorf("listing %s: %w", described.Name, err))
				}
				continue
			}
			for _, item := range items.Items {
				if client.Owns(kind.Kind, &item) {
					found = append(found, newOwned(kind, resource, &item))
				}
			}
		}
	}
	return found, errors.Join(faults...)
}

// claimsOf returns the volume claims of the StatefulSets among the objects, which would outlive them. These are never the
// user's, because gauntlet does not create a StatefulSet if one of its claims exists.
func claimsOf(ctx context.Context, client *kube.Client, objects []owned) (claims []owned, _ error) {
	kind := corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	resource := corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")
	for _, one := range objects {
		if one.GroupKind().String() != "StatefulSet.apps" {
			continue
		}
		set := manifest.Object{Body: one.Body.DeepCopy()}
		getErr := client.Objects.Get(ctx, types.NamespacedName{Namespace: one.Namespace(), Name: one.Body.GetName()}, set.Body)
		listed, listErr := client.Metadata.Resource(resource).Namespace(one.Namespace()).List(ctx, metav1.ListOptions{})
		if err := errors.Join(getErr, listErr); err != nil {
			return claims, fmt.Errorf("finding the claims of %s: %w", one.ID(), err)
		}
		for _, claim := range listed.Items {
			if set.Claims(claim.Name) && !claim.CreationTimestamp.Time.Before(set.Body.GetCreationTimestamp().Time) {
				claims = append(claims, newOwned(kind, resource, &claim))
			}
		}
	}
	return claims, nil
}

// remove deletes objects and waits for at most half of the remaining time, so that a stuck object does not block later stages.
func remove(ctx context.Context, client *kube.Client, objects []owned) error {
	if deadline, bounded := ctx.Deadline(); bounded {
		var cancel context.CancelFunc
		ctx, cancel = timeout.Within(ctx, (time.Until(deadline) / 2).Round(time.Millisecond), "removing the run's objects")
		defer cancel()
	}
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		var faults []error
		objects = slices.DeleteFunc(objects, func(one owned) bool {
			err := one.delete(ctx, client)
			faults = append(faults, err)
			return err == nil
		})
		return errors.Join(faults...)
	})
}

// delete returns nil once the object is gone. An object of the same name with another UID is left alone.
func (o owned) delete(ctx context.Context, client *kube.Client) error {
	objects := client.Metadata.Resource(o.resource).Namespace(o.Body.GetNamespace())
	live, err := objects.Get(ctx, o.Body.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && live.UID != o.Body.GetUID() {
		return nil
	}
	if err == nil && live.DeletionTimestamp == nil {
		policy := metav1.DeletePropagationBackground
		// This keeps a workload there until its pods are gone.
		if o.Role() == manifest.Workload {
			policy = metav1.DeletePropagationForeground
		}
		err = objects.Delete(ctx, live.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &live.UID}, PropagationPolicy: &policy})
	}
	return errors.Join(fmt.Errorf("%s is still there", o.ID()), err)
}
