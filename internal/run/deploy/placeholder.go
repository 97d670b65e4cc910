package deploy

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// createPlaceholder gives a DaemonSet a Node object that it selects, so that its controller creates a pod.
// It reports false if no node could meet the DaemonSet's terms.
func (d *Deployment) createPlaceholder(ctx context.Context, object manifest.Object) (bool, error) {
	daemonSet, err := manifest.Decode[appsv1.DaemonSet](object)
	if err != nil {
		return false, fmt.Errorf("reading the DaemonSet: %w", err)
	}
	node, found := podtemplate.NodeFor(daemonSet.Spec.Template.Spec, fmt.Sprintf("gauntlet-%s-%d", daemonSet.UID, daemonSet.Generation))
	if !found {
		return false, nil
	}
	body := coreObject("Node", node.Name)
	body.SetLabels(node.Labels)
	// Two DaemonSets may ask for one node by name.
	if err := d.create(ctx, manifest.Object{Body: body}); err != nil && !apierrors.IsAlreadyExists(err) {
		return false, err
	}
	// Admission taints every new node as not ready.
	return true, d.objects.Patch(ctx, body.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"taints":null}}`)))
}
