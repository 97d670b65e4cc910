package deploy

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// strict has the server refuse an unknown field, as kubectl does, so that a misspelt one is not silently dropped.
const strict = client.FieldValidation(metav1.FieldValidationStrict)

// apply creates an object, or changes the one that exists. The error is for a failure to get the server's answer.
func (d *Deployment) apply(ctx context.Context, object manifest.Object) (Applied, error) {
	applied := Applied{Object: object, isManifest: true}
	ctx = kube.CollectWarnings(ctx, &applied.Warnings)
	stored := manifest.Object{Body: object.Body.DeepCopy(), Origin: object.Origin}
	var err error
	if earlier, deployed := d.lastManifest(object); deployed {
		err = d.update(ctx, earlier, stored)
	} else if err = d.create(ctx, stored); apierrors.IsAlreadyExists(err) {
		stored.Body = object.Body.DeepCopy()
		err = d.merge(ctx, stored, err)
	}
	return applied.withAnswer(stored, err)
}

// IsPatched reports whether a step has changed the object by a patch. Object is then as the server has it.
func (a Applied) IsPatched() bool {
	return !a.isManifest && a.Stored.Body != nil
}

// withAnswer records the server's answer. It returns an error only if there was no answer.
func (a Applied) withAnswer(stored manifest.Object, err error) (Applied, error) {
	switch {
	case err == nil:
		// Managed fields are half of an object's size, and nothing here reads them.
		stored.Body.SetManagedFields(nil)
		a.Stored = stored
	case kube.IsRefusal(err):
		return a.withRefusal(err), nil
	}
	return a, err
}

func (a Applied) withRefusal(err error) Applied {
	a.Refusal = err.Error()
	if refusal, canResend := errors.AsType[kube.Refused](err); canResend {
		a.Resend = refusal.Resend
	}
	return a
}

// lastManifest returns what an earlier step sent for the same object, if that is still there.
func (d *Deployment) lastManifest(object manifest.Object) (manifest.Object, bool) {
	for _, earlier := range slices.Backward(d.applied[:d.stepStart]) {
		sameName := object.Body.GetName() != "" && earlier.Object.ID() == object.ID() && earlier.Object.GroupKind() == object.GroupKind()
		if earlier.isManifest && earlier.Stored.Body != nil && sameName {
			return earlier.Object, !d.deleted[earlier.Stored.Body.GetUID()]
		}
	}
	return manifest.Object{}, false
}

func (d *Deployment) create(ctx context.Context, object manifest.Object) error {
	d.Client.Mark(object.Body.GetKind(), object.Body)
	creator, err := d.creatorOf(object)
	if err != nil {
		return err
	}
	if err := creator.Create(ctx, object.Body, strict); err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.created = append(d.created, object)
	return nil
}

func (d *Deployment) creatorOf(object manifest.Object) (client.Client, error) {
	if !d.AsController || object.GroupKind().String() != "Pod" {
		return d.objects, nil
	}
	user, err := d.Client.As(podCreator)
	return user.Objects, err
}

// update works as kubectl apply does: it removes the fields that the new manifest leaves out, and sets the others.
func (d *Deployment) update(ctx context.Context, earlier, object manifest.Object) error {
	live := manifest.Object{Body: object.Body.DeepCopy()}
	if err := d.objects.Get(ctx, client.ObjectKeyFromObject(live.Body), live.Body); err != nil {
		return err
	}
	if isUsableNamespace(object, live) && isUsableNamespace(earlier, object) {
		live.Body.DeepCopyInto(object.Body)
		return nil
	}
	if err := d.checkOwn(live); err != nil {
		return err
	}
	original, originalErr := earlier.Body.MarshalJSON()
	wanted, wantedErr := object.Body.MarshalJSON()
	current, currentErr := live.Body.MarshalJSON()
	if err := errors.Join(originalErr, wantedErr, currentErr); err != nil {
		return err
	}
	patch, err := threeWayPatch(object, original, wanted, current)
	if err == nil {
		err = d.objects.Patch(ctx, object.Body, patch, strict)
	}
	if err == nil {
		err = d.keepMark(ctx, live, object)
	}
	if err != nil {
		return err
	}
	d.noteChange(object)
	return d.outdatePods(ctx, live, object)
}

func threeWayPatch(object manifest.Object, original, wanted, current []byte) (client.Patch, error) {
	example, err := scheme.Scheme.New(object.Body.GroupVersionKind())
	if err != nil {
		// A custom resource has no strategy for merging.
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, wanted, current)
		return client.RawPatch(types.MergePatchType, patch), err
	}
	strategy, err := strategicpatch.NewPatchMetaFromStruct(example)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, wanted, current, strategy, true)
	return client.RawPatch(types.StrategicMergePatchType, patch), err
}

// merge patches an object onto the existing one of the same name.
func (d *Deployment) merge(ctx context.Context, object manifest.Object, exists error) error {
	before := object.Body.DeepCopy()
	if err := d.objects.Get(ctx, client.ObjectKeyFromObject(before), before); err != nil {
		return err
	}
	if isUsableNamespace(object, manifest.Object{Body: before}) {
		before.DeepCopyInto(object.Body)
		return nil
	}
	// An existing workload's pods were admitted before this case, so they would prove nothing about it.
	if err := d.checkOwn(manifest.Object{Body: before}); err != nil || object.Role() == manifest.Workload {
		return cmp.Or(err, exists)
	}
	if err := d.objects.Patch(ctx, object.Body, client.Merge, strict); err != nil {
		return err
	}
	if object.Body.GetResourceVersion() != before.GetResourceVersion() {
		d.noteChange(object)
	}
	return d.keepMark(ctx, manifest.Object{Body: before}, object)
}

// noteChange records a change that clean-up cannot undo: one to an object that the case did not create, outside its own namespaces.
func (d *Deployment) noteChange(object manifest.Object) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	isOwn := func(own manifest.Object) bool { return own.Body.GetUID() == object.Body.GetUID() }
	if !d.ownsNamespace(object.Namespace()) && !slices.ContainsFunc(d.created, isOwn) {
		d.irreversible = object.ID() + " was there before the case, which changed it"
	}
}

func (d *Deployment) ownsNamespace(name string) bool {
	return slices.ContainsFunc(d.created, func(own manifest.Object) bool { return own.Role() == manifest.Namespace && own.Namespace() == name })
}

// coreObject returns an object of the core API group that has only a kind and a name.
func coreObject(kind, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": name}}}
}
