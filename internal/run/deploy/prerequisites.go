package deploy

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// leaveOutUncheckable drops webhooks on a cluster where no pod could answer them, and records them as not checked.
func (d *Deployment) leaveOutUncheckable(objects []manifest.Object) []manifest.Object {
	var kept []manifest.Object
	for _, object := range objects {
		note := func(reason string) {
			d.notChecked = append(d.notChecked, result.NotChecked{Object: object.ID(), Reason: reason})
		}
		switch role := object.Role(); {
		case d.runsPods():
		case role == manifest.Callout:
			note("left out: no pod runs here to answer it")
			continue
		case role == manifest.Definition && object.Text("spec", "conversion", "strategy") == "Webhook":
			note("created without its conversion webhook: no pod runs here to answer it")
			object.Body = object.Body.DeepCopy()
			unstructured.RemoveNestedField(object.Body.Object, "spec", "conversion")
		}
		kept = append(kept, object)
	}
	return kept
}

func (d *Deployment) applyDefinition(ctx context.Context, object manifest.Object) (Applied, error) {
	applied, err := d.apply(ctx, object)
	if err != nil || applied.Refusal != "" {
		return applied, err
	}
	err = timeout.Poll(ctx, func(ctx context.Context) error {
		current := object.Body.DeepCopy()
		if err := d.objects.Get(ctx, client.ObjectKeyFromObject(current), current); err != nil {
			return err
		}
		var definition struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(current.Object, &definition); err != nil {
			return timeout.Final(err)
		}
		conditions := definition.Status.Conditions
		if meta.IsStatusConditionFalse(conditions, "NamesAccepted") {
			applied.Refusal = meta.FindStatusCondition(conditions, "NamesAccepted").Message
			return nil
		}
		if !meta.IsStatusConditionTrue(conditions, "Established") {
			return errors.New("the definition is not established")
		}
		if d.runsPods() || d.isUserOwned() {
			return nil
		}
		return d.Client.Backdate(ctx, current.GetName())
	})
	return applied, err
}

// applyPrerequisite applies an object, and waits for a service account's token or a quota's status. Pods are refused until those exist.
func (d *Deployment) applyPrerequisite(ctx context.Context, object manifest.Object) (Applied, error) {
	defined := object.Role() == manifest.Custom &&
		slices.ContainsFunc(d.applied, func(other Applied) bool { return other.Refusal == "" && other.Object.Defines(object) })
	// An operator may be about to define the kind.
	if defined || d.runsPods() && object.Role() == manifest.Custom {
		d.awaitKind(ctx, object.Body.GroupVersionKind())
	}
	applied, err := d.apply(ctx, object)
	if err != nil || applied.Refusal != "" {
		return applied, err
	}
	namespace := applied.Stored.Namespace()
	name := applied.Stored.Body.GetName()
	switch object.GroupKind().String() {
	case "ServiceAccount":
		err = d.Client.AwaitServiceAccount(ctx, namespace, name)
	case "ResourceQuota":
		err = d.awaitQuota(ctx, namespace, name)
	}
	return applied, err
}

// awaitKind allows for discovery lagging behind an established definition.
// If the version is not served at all, the refusal that follows says so.
func (d *Deployment) awaitKind(ctx context.Context, kind schema.GroupVersionKind) {
	ctx, cancel := context.WithTimeout(ctx, d.Timeouts.CatchUp)
	defer cancel()
	_ = timeout.Poll(ctx, func(context.Context) error {
		_, err := d.objects.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		return err
	})
}

func (d *Deployment) awaitQuota(ctx context.Context, namespace, name string) error {
	return timeout.Poll(ctx, func(ctx context.Context) error {
		quota, err := d.Client.Typed.CoreV1().ResourceQuotas(namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil && len(quota.Status.Hard) < len(quota.Spec.Hard) {
			err = errors.New("the quota has no status")
		}
		return err
	})
}
