package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// ErrForeign is wrapped by the error for an object of the user's own cluster that a case would change.
var ErrForeign = errors.New("was there before this run, which changes and removes only what it made")

// CheckAbsent fails, on a cluster that is the user's, if one of the objects is there already.
func (d *Deployment) CheckAbsent(ctx context.Context, objects []manifest.Object) error {
	if !d.isBorrowed() {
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
		case !isAsWanted(object, live):
			faults = append(faults, d.checkOwn(live))
		}
	}
	if err := errors.Join(faults...); errors.Is(err, ErrForeign) {
		return fmt.Errorf("%w\nremove it yourself, or deploy under another name or in another namespace", err)
	}
	return errors.Join(faults...)
}

func (d *Deployment) isBorrowed() bool {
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
	if !d.isBorrowed() || d.Client.Owns(live.Body.GetKind(), live.Body) || d.ownsNamespace(live.Namespace()) {
		return nil
	}
	return fmt.Errorf("%s %w", live.ID(), ErrForeign)
}

// keepMark marks an object again if a change has taken its mark, by which alone it is found and removed.
func (d *Deployment) keepMark(ctx context.Context, before, after manifest.Object) error {
	kind := before.Body.GetKind()
	if !d.Client.Owns(kind, before.Body) || d.Client.Owns(kind, after.Body) {
		return nil
	}
	unmarked := after.Body.DeepCopy()
	d.Client.Mark(kind, after.Body)
	if err := d.objects.Patch(ctx, after.Body, client.MergeFrom(unmarked)); err != nil {
		// As text, since this is no refusal of the case's own change.
		return errors.New(after.ID() + " has lost the run's label, so delete it yourself: " + err.Error())
	}
	return nil
}

// isAsWanted reports whether an object is a namespace that can be used as it is.
func isAsWanted(wanted, live manifest.Object) bool {
	has := func(wanted, live map[string]string) bool {
		return maps.Equal(labels.Merge(live, wanted), labels.Merge(live, nil))
	}
	return wanted.Role() == manifest.Namespace &&
		has(wanted.Body.GetLabels(), live.Body.GetLabels()) && has(wanted.Body.GetAnnotations(), live.Body.GetAnnotations())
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
				err = d.afterChanging(ctx, live, d.deleteGracefully(ctx, live))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
