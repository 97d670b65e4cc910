package deploy

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/kube"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// strict has the server refuse an unknown field, as kubectl does, so that a misspelt one is not silently dropped.
const strict = client.FieldValidation(metav1.FieldValidationStrict)

// apply creates an object, or merges it into one that exists. The error is for a failure to get the server's answer.
func (d *Deployment) apply(ctx context.Context, object manifest.Object) (Applied, error) {
	applied := Applied{Object: object}
	ctx = kube.CollectWarnings(ctx, &applied.Warnings)
	stored := manifest.Object{Body: object.Body.DeepCopy(), Origin: object.Origin}
	err := d.create(ctx, stored)
	// An existing workload's pods were admitted before this case, so they would prove nothing about it.
	if apierrors.IsAlreadyExists(err) && object.Role() != manifest.Workload {
		err = d.merge(ctx, stored)
	}
	switch {
	case err == nil:
		applied.Stored = stored
	case kube.IsRefusal(err):
		applied.Refusal, err = err.Error(), nil
	}
	return applied, err
}

func (d *Deployment) create(ctx context.Context, object manifest.Object) error {
	if err := d.objects.Create(ctx, object.Body, strict); err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.created = append(d.created, object)
	return nil
}

func (d *Deployment) merge(ctx context.Context, object manifest.Object) error {
	before := object.Body.DeepCopy()
	if err := d.objects.Get(ctx, client.ObjectKeyFromObject(before), before); err != nil {
		return err
	}
	if err := d.objects.Patch(ctx, object.Body, client.Merge, strict); err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	_, inBorrowed := d.borrowed[object.Namespace()]
	if (inBorrowed || object.Namespace() == "") && object.Body.GetResourceVersion() != before.GetResourceVersion() {
		d.altered = object.ID()
	}
	return nil
}

// Refused returns an error that names every object that the server refused, or nil.
func (d *Deployment) Refused() error {
	var faults []error
	for _, applied := range d.applied {
		if applied.Refusal != "" {
			faults = append(faults, fmt.Errorf("%s: %s", applied.Object.ID(), applied.Refusal))
		}
	}
	return errors.Join(faults...)
}
