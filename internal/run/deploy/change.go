package deploy

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// supplyImages puts the objects' images on the nodes, and returns the objects changed to use them.
type supplyImages func(context.Context, []manifest.Object) ([]manifest.Object, error)

// find records the server's refusal if the object is not there, and then returns an object with no body.
func (d *Deployment) find(ctx context.Context, ref manifest.Ref) (manifest.Object, error) {
	if err := d.useOwnClient(); err != nil {
		return manifest.Object{}, err
	}
	object, err := d.Client.Find(ctx, d.objects, ref)
	if kube.IsRefusal(err) {
		d.Refuse(ref, err.Error())
		return manifest.Object{}, nil
	}
	if err == nil {
		err = d.checkOwn(object)
	}
	if err != nil {
		return manifest.Object{}, err
	}
	if _, isMirror := object.Body.GetAnnotations()[corev1.MirrorPodAnnotationKey]; isMirror {
		d.record(Applied{Object: object, Refusal: "it only mirrors a static pod, which would stay as it is; change that in another case"})
		return manifest.Object{}, nil
	}
	object.Body.SetManagedFields(nil)
	d.noteChange(object)
	return object, nil
}

// Patch changes an object, as kubectl patch does.
func (d *Deployment) Patch(ctx context.Context, change manifest.Patch, supply supplyImages) error {
	object, err := d.find(ctx, change.Object)
	if object.Body == nil {
		return err
	}
	err = d.applyAll(ctx, []manifest.Object{object}, func(ctx context.Context, object manifest.Object) (Applied, error) {
		applied := Applied{Object: object}
		stored := manifest.Object{Body: object.Body.DeepCopy(), Origin: object.Origin}
		patch, err := d.patchFor(ctx, object, change, supply)
		if err == nil {
			err = d.objects.Patch(kube.CollectWarnings(ctx, &applied.Warnings), stored.Body, patch, strict)
		}
		if err == nil {
			err = d.keepMark(ctx, object, stored)
		}
		applied, err = applied.withAnswer(stored, err)
		if applied.Stored.Body == nil {
			return applied, err
		}
		if err := d.outdatePods(ctx, object, stored); err != nil {
			return applied, err
		}
		applied.Object.Body = stored.Body.DeepCopy()
		applied.Object.Body.SetManagedFields(nil)
		return d.triggerPods(ctx, applied)
	})
	return d.awaitIfPolicy(ctx, object, err)
}

// outdatePods marks the pods of a ReplicaSet or ReplicationController as old when its template changes. These kinds keep their pods, which
// prove nothing about the new template.
func (d *Deployment) outdatePods(ctx context.Context, before, after manifest.Object) error {
	old, _, _ := unstructured.NestedFieldNoCopy(before.Body.Object, "spec", "template")
	changed, _, _ := unstructured.NestedFieldNoCopy(after.Body.Object, "spec", "template")
	if kind := after.Body.GetKind(); kind != "ReplicaSet" && kind != "ReplicationController" || reflect.DeepEqual(old, changed) {
		return nil
	}
	pods, err := d.Client.Typed.CoreV1().Pods(after.Namespace()).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for _, pod := range pods.Items {
		d.outdated[pod.UID] = d.outdated[pod.UID] || metav1.IsControlledBy(&pod, after.Body)
	}
	return nil
}

// patchFor tries a workload's patch as a dry run first, since it may name an image that has to be supplied or replaced.
func (d *Deployment) patchFor(ctx context.Context, object manifest.Object, change manifest.Patch, supply supplyImages) (client.Patch, error) {
	kind := types.StrategicMergePatchType
	if change.IsJSONPatch() {
		kind = types.JSONPatchType
	}
	tried := manifest.Object{Body: object.Body.DeepCopy()}
	err := d.objects.Patch(ctx, tried.Body, client.RawPatch(kind, change.Content), client.DryRunAll)
	// A custom resource has no strategy for merging.
	if apierrors.IsUnsupportedMediaType(err) {
		kind = types.MergePatchType
	}
	if err != nil || object.Role() != manifest.Workload {
		return client.RawPatch(kind, change.Content), nil //nolint:nilerr // the real patch gets the same answer
	}
	supplied, err := supply(ctx, []manifest.Object{tried})
	if err != nil || reflect.DeepEqual(supplied[0].Body, tried.Body) {
		return client.RawPatch(kind, change.Content), err
	}
	supplied[0].Body.SetManagedFields(nil)
	supplied[0].Body.SetResourceVersion(object.Body.GetResourceVersion())
	content, err := client.MergeFrom(object.Body).Data(supplied[0].Body)
	return client.RawPatch(types.MergePatchType, content), err
}

// Delete removes an object, or the pods that podsOf gives for it, and waits until they are gone.
func (d *Deployment) Delete(ctx context.Context, deletion manifest.Deletion, podsOf func(manifest.Object) []*corev1.Pod) error {
	object, err := d.find(ctx, deletion.Object)
	if object.Body == nil {
		return err
	}
	if !deletion.OnlyPods {
		return d.awaitIfPolicy(ctx, object, d.deleteGracefully(ctx, object))
	}
	pods := podsOf(object)
	if len(pods) == 0 {
		d.record(Applied{Object: object, Refusal: "it has no pod to delete; expect it to be admitted first"})
	}
	for _, pod := range pods {
		body := coreObject("Pod", pod.Name)
		body.SetNamespace(pod.Namespace)
		body.SetUID(pod.UID)
		if err := d.deleteGracefully(ctx, manifest.Object{Body: body, Origin: object.Origin}); err != nil {
			return err
		}
	}
	return nil
}

// KillPods deletes pods with no grace, so that their controller soon makes new ones. From then on they count as superseded.
func (d *Deployment) KillPods(ctx context.Context, pods []*corev1.Pod) error {
	for _, pod := range pods {
		d.deleted[pod.UID] = true
		if err := client.IgnoreNotFound(d.Client.Typed.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))); err != nil {
			return fmt.Errorf("deleting the pod %s: %w", pod.Name, err)
		}
	}
	return nil
}

func (d *Deployment) deleteGracefully(ctx context.Context, object manifest.Object) error {
	uid := object.Body.GetUID()
	options := []client.DeleteOption{client.Preconditions{UID: &uid}, client.PropagationPolicy(metav1.DeletePropagationBackground)}
	if !d.runsPods() {
		// No kubelet would ever confirm that a pod has stopped.
		options = append(options, client.GracePeriodSeconds(0))
	}
	if err := client.IgnoreNotFound(d.objects.Delete(ctx, object.Body.DeepCopy(), options...)); kube.IsRefusal(err) {
		d.record(Applied{Object: object}.withRefusal(err))
		return nil
	} else if err != nil {
		return fmt.Errorf("deleting %s: %w", object.ID(), err)
	}
	goesWithIt := func(other manifest.Object) bool {
		return other.Body.GetUID() == uid || object.Role() == manifest.Namespace && other.Namespace() == object.Namespace()
	}
	d.deleted[uid] = true
	d.created = slices.DeleteFunc(d.created, func(other manifest.Object) bool {
		d.deleted[other.Body.GetUID()] = goesWithIt(other)
		return goesWithIt(other)
	})
	return timeout.Poll(ctx, func(ctx context.Context) error {
		current := object.Body.DeepCopy()
		err := d.objects.Get(ctx, client.ObjectKeyFromObject(current), current)
		// A StatefulSet's next pod has the same name.
		if apierrors.IsNotFound(err) || err == nil && current.GetUID() != uid {
			return nil
		}
		return errors.Join(err, fmt.Errorf("%s is still there", object.ID()))
	})
}

// Withdraw deletes those of the objects that exist, in order, and waits until each is gone.
func (d *Deployment) Withdraw(ctx context.Context, objects []manifest.Object) error {
	for _, object := range objects {
		if object.Body.GetName() == "" {
			continue
		}
		live, err := d.live(ctx, object)
		if live.Body != nil {
			if err = d.checkOwn(live); err == nil {
				d.noteChange(live)
				err = d.awaitIfPolicy(ctx, live, d.deleteGracefully(ctx, live))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
