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

// Prepare returns objects as they must be sent for their images to be found.
type Prepare func(context.Context, []manifest.Object) ([]manifest.Object, error)

// find records the server's refusal if the object is not there, and then returns an object with no body.
func (d *Deployment) find(ctx context.Context, ref manifest.Ref) (manifest.Object, error) {
	if err := d.ownClient(); err != nil {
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
func (d *Deployment) Patch(ctx context.Context, change manifest.Patch, prepare Prepare) error {
	object, err := d.find(ctx, change.Object)
	if object.Body == nil {
		return err
	}
	err = d.applyAll(ctx, []manifest.Object{object}, func(ctx context.Context, object manifest.Object) (Applied, error) {
		applied := Applied{Object: object}
		stored := manifest.Object{Body: object.Body.DeepCopy(), Origin: object.Origin}
		patch, err := d.patchFor(ctx, object, change, prepare)
		if err == nil {
			err = d.objects.Patch(kube.CollectWarnings(ctx, &applied.Warnings), stored.Body, patch, strict)
		}
		if err == nil {
			err = d.keepMark(ctx, object, stored)
		}
		if applied, err = applied.answered(stored, err); applied.Stored.Body == nil {
			return applied, err
		}
		if err := d.outdatePods(ctx, object, stored); err != nil {
			return applied, err
		}
		applied.Object.Body = stored.Body.DeepCopy()
		applied.Object.Body.SetManagedFields(nil)
		return d.yieldPods(ctx, applied)
	})
	return d.afterChanging(ctx, object, err)
}

// outdatePods sets aside the pods of a workload that keeps them when its template changes, since they prove nothing
// about the new one.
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

// patchFor tries a workload's patch out first, since it may name an image that has to be supplied or replaced.
func (d *Deployment) patchFor(ctx context.Context, object manifest.Object, change manifest.Patch, prepare Prepare) (client.Patch, error) {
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
	prepared, err := prepare(ctx, []manifest.Object{tried})
	if err != nil || reflect.DeepEqual(prepared[0].Body, tried.Body) {
		return client.RawPatch(kind, change.Content), err
	}
	prepared[0].Body.SetManagedFields(nil)
	prepared[0].Body.SetResourceVersion(object.Body.GetResourceVersion())
	content, err := client.MergeFrom(object.Body).Data(prepared[0].Body)
	return client.RawPatch(types.MergePatchType, content), err
}

// Delete removes an object, or the pods that podsOf gives for it, and waits until they are gone.
func (d *Deployment) Delete(ctx context.Context, deletion manifest.Deletion, podsOf func(manifest.Object) []*corev1.Pod) error {
	object, err := d.find(ctx, deletion.Object)
	if object.Body == nil {
		return err
	}
	if !deletion.OnlyPods {
		return d.afterChanging(ctx, object, d.deleteGracefully(ctx, object))
	}
	pods := podsOf(object)
	if len(pods) == 0 {
		d.record(Applied{Object: object, Refusal: "it has no pod to delete; expect it to be admitted first"})
	}
	for _, pod := range pods {
		body := &unstructured.Unstructured{}
		body.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
		body.SetNamespace(pod.Namespace)
		body.SetName(pod.Name)
		body.SetUID(pod.UID)
		if err := d.deleteGracefully(ctx, manifest.Object{Body: body, Origin: object.Origin}); err != nil {
			return err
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
		d.record(Applied{Object: object}.refused(err))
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
