package deploy

import (
	"context"
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// checkAdoption fails if, in a namespace of the user's, a workload would take over objects that the run did not make, or be
// taken over by one. The owner's deletion would then take the other along, and adopted pods would pass for its own.
func (d *Deployment) checkAdoption(ctx context.Context, workload manifest.Object) error {
	d.mutex.Lock()
	isOwn := d.ownsNamespace(workload.Namespace())
	d.mutex.Unlock()
	if !d.isBorrowed() || isOwn {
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
				return fmt.Errorf("%s %w, and one of it and %s would adopt the other; use another namespace", other.ID(), ErrForeign, workload.ID())
			}
		}
	}
	return nil
}

// adopts reports whether a controller would make the orphan the owner's.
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
