package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// errForeign is wrapped by the error for an object of the user's own cluster that a case would change.
var errForeign = errors.New("was there before this run, which changes and removes only what it made")

// CheckAbsent fails, on a cluster that is the user's, if one of the objects is there already.
func (d *Deployment) CheckAbsent(ctx context.Context, objects []manifest.Object) error {
	if !d.isUserOwned() {
		return nil
	}
	var faults []error
	for _, object := range objects {
		if object.Body.GetName() == "" {
			continue
		}
		live, err := d.live(ctx, object)
		switch {
		case live.Body == nil:
			faults = append(faults, err)
		case !isUsableNamespace(object, live):
			faults = append(faults, d.checkOwn(live))
		}
	}
	if err := errors.Join(faults...); errors.Is(err, errForeign) {
		return fmt.Errorf("%w\nremove it yourself, or deploy under another name or in another namespace", err)
	}
	return errors.Join(faults...)
}

func (d *Deployment) isUserOwned() bool {
	return d.Client.Owner != ""
}

// live returns an object as the server has it. The body is nil if it has none.
func (d *Deployment) live(ctx context.Context, object manifest.Object) (manifest.Object, error) {
	object.Body = object.Body.DeepCopy()
	err := d.objects.Get(ctx, client.ObjectKeyFromObject(object.Body), object.Body)
	if err == nil {
		return object, nil
	}
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return manifest.Object{}, nil
	}
	return manifest.Object{}, fmt.Errorf("looking for %s: %w", object.ID(), err)
}

// checkOwn lets a case change what it made, and all that is in a namespace that it made.
func (d *Deployment) checkOwn(live manifest.Object) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if !d.isUserOwned() || d.Client.Owns(live.Body.GetKind(), live.Body) || d.ownsNamespace(live.Namespace()) {
		return nil
	}
	return fmt.Errorf("%s %w", live.ID(), errForeign)
}

// keepMark restores the run's mark if a change has removed it. Clean-up finds objects only by that mark.
func (d *Deployment) keepMark(ctx context.Context, before, after manifest.Object) error {
	kind := before.Body.GetKind()
	if !d.Client.Owns(kind, before.Body) || d.Client.Owns(kind, after.Body) {
		return nil
	}
	unmarked := after.Body.DeepCopy()
	d.Client.Mark(kind, after.Body)
	if err := d.objects.Patch(ctx, after.Body, client.MergeFrom(unmarked)); err != nil {
		// The error is not wrapped, so that it is not taken for a refusal of the case's own change.
		return errors.New(after.ID() + " has lost the run's label, so delete it yourself: " + err.Error())
	}
	return nil
}

// isUsableNamespace reports whether live is a namespace that already has the wanted labels and annotations.
func isUsableNamespace(wanted, live manifest.Object) bool {
	has := func(wanted, live map[string]string) bool {
		return maps.Equal(labels.Merge(live, wanted), labels.Merge(live, nil))
	}
	return wanted.Role() == manifest.Namespace &&
		has(wanted.Body.GetLabels(), live.Body.GetLabels()) && has(wanted.Body.GetAnnotations(), live.Body.GetAnnotations())
}

// checkAdoption fails if, in a namespace of the user's, a workload would adopt objects that the run did not make, or be adopted by one.
// Deleting the owner would then delete both, and adopted pods would be taken for the workload's own.
func (d *Deployment) checkAdoption(ctx context.Context, workload manifest.Object) error {
	d.mutex.Lock()
	isOwn := d.ownsNamespace(workload.Namespace())
	d.mutex.Unlock()
	if !d.isUserOwned() || isOwn {
		return nil
	}
	for _, kind := range []string{
		"v1/Pod", "v1/PersistentVolumeClaim", "v1/ReplicationController",
		"apps/v1/ReplicaSet", "apps/v1/ControllerRevision", "apps/v1/Deployment", "apps/v1/StatefulSet", "apps/v1/DaemonSet",
	} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(schema.FromAPIVersionAndKind(path.Dir(kind), path.Base(kind)+"List"))
		if err := d.objects.List(ctx, list, client.InNamespace(workload.Namespace())); err != nil {
			return fmt.Errorf("looking for what %s would adopt: %w", workload.ID(), err)
		}
		for _, item := range list.Items {
			other := manifest.Object{Body: &item}
			if !d.Client.Owns(item.GetKind(), &item) && (adopts(workload, other) || adopts(other, workload)) {
				return fmt.Errorf("%s %w, and one of it and %s would adopt the other; use another namespace", other.ID(), errForeign, workload.ID())
			}
		}
	}
	return nil
}

// adopts reports whether a controller would make owner the owner of orphan.
func adopts(owner, orphan manifest.Object) bool {
	switch kind := orphan.Body.GetKind(); {
	case kind == "PersistentVolumeClaim":
		return owner.Claims(orphan.Body.GetName())
	case metav1.GetControllerOf(orphan.Body) != nil, !slices.Contains([]string{"Pod", "ReplicaSet", "ControllerRevision"}, kind):
		return false
	}
	fields, _, _ := unstructured.NestedMap(owner.Body.Object, "spec", "selector")
	if owner.Body.GetKind() == "ReplicationController" {
		if len(fields) == 0 {
			fields, _, _ = unstructured.NestedMap(owner.Body.Object, "spec", "template", "metadata", "labels")
		}
		fields = map[string]any{"matchLabels": fields}
	}
	// The server refuses a workload whose selector is malformed.
	var written metav1.LabelSelector
	if owner.Role() != manifest.Workload || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &written) != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	return err == nil && !selector.Empty() && selector.Matches(labels.Set(orphan.Body.GetLabels()))
}
