package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// Empty deletes all that the deployment made, and returns once it is gone. It leaves the namespaces, closed and with nothing in them.
// After an error the cluster is not as it was, and no other case may use it.
//
// It empties them itself, since the namespace controller waits five seconds before it starts.
func (d *Deployment) Empty(ctx context.Context) error {
	if d.isUserOwned() {
		return errors.New("on a cluster of your own, the provider removes what a run made")
	}
	if d.irreversible != "" {
		return errors.New(d.irreversible)
	}
	if err := d.removeStatic(ctx); err != nil {
		return err
	}
	own := withRole(d.created, manifest.Namespace)
	for _, namespace := range own {
		if err := d.closeNamespace(ctx, namespace.Namespace()); err != nil {
			return fmt.Errorf("closing %s: %w", namespace.ID(), err)
		}
	}
	for _, object := range slices.Backward(d.created) {
		_, inPreexisting := d.preexisting[object.Namespace()]
		if role := object.Role(); role == manifest.Custom || role != manifest.Namespace && (inPreexisting || object.Namespace() == "") {
			if err := d.delete(ctx, object); err != nil {
				return err
			}
		}
	}
	for namespace, before := range d.preexisting {
		if err := d.sweep(ctx, namespace, createdFor(anyKind), before); err != nil {
			return err
		}
	}
	for _, namespace := range own {
		if err := d.emptyNamespace(ctx, namespace.Namespace()); err != nil {
			return err
		}
	}
	return d.awaitStoredPolicies(ctx)
}

// closeNamespace makes a namespace refuse new objects. With its finalizer gone first, the namespace controller leaves
// it alone; otherwise that could still be deleting when the next case has made a namespace of the same name.
func (d *Deployment) closeNamespace(ctx context.Context, name string) error {
	namespaces := d.Client.Typed.CoreV1().Namespaces()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			namespace.Spec = corev1.NamespaceSpec{}
			_, err = namespaces.Finalize(ctx, namespace, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil {
		return err
	}
	return namespaces.Delete(ctx, name, metav1.DeleteOptions{})
}

// RemoveNamespaces deletes the namespaces that Empty left.
func (d *Deployment) RemoveNamespaces(ctx context.Context) error {
	for _, namespace := range withRole(d.created, manifest.Namespace) {
		if err := d.delete(ctx, namespace); err != nil {
			return err
		}
	}
	return nil
}

// delete removes an object and waits until it is gone. It drops finalizers, since their controllers are being removed too. A CRD keeps its
// finalizer, which the server uses to delete the custom resources.
func (d *Deployment) delete(ctx context.Context, object manifest.Object) error {
	err := timeout.Poll(ctx, func(ctx context.Context) error {
		current := object.Body.DeepCopy()
		err := d.objects.Delete(ctx, current, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground))
		if err == nil {
			err = d.objects.Get(ctx, client.ObjectKeyFromObject(current), current)
		}
		if err == nil && len(current.GetFinalizers()) > 0 && object.Role() != manifest.Definition {
			err = d.objects.Patch(ctx, current, client.RawPatch(types.MergePatchType, []byte(dropFinalizersPatch)))
		}
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, errors.New("it is still there"))
	})
	if err != nil {
		return fmt.Errorf("deleting %s: %w", object.ID(), err)
	}
	return nil
}

func (d *Deployment) emptyNamespace(ctx context.Context, name string) error {
	resources, err := d.Client.NamespacedResources(ctx)
	if err != nil {
		return err
	}
	return d.sweep(ctx, name, d.possibleIn(name, resources), nil)
}
