package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Backdate makes an established CustomResourceDefinition look a minute older. For a definition's first seconds, the API server holds up
// each new object of its kind by two seconds, so that other servers can catch up. A cluster of gauntlet's own has no other server.
// The error is for a definition that is not established yet.
func (c *Client) Backdate(ctx context.Context, name string) error {
	definition := &unstructured.Unstructured{}
	definition.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	if err := c.Objects.Get(ctx, client.ObjectKey{Name: name}, definition); err != nil {
		return err
	}
	conditions, _, _ := unstructured.NestedSlice(definition.Object, "status", "conditions")
	for i, condition := range conditions {
		if fields, _ := condition.(map[string]any); fields["type"] == "Established" && fields["status"] == "True" {
			patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/status/conditions/%d/lastTransitionTime", "value": %q}]`, i, time.Now().Add(-time.Minute).UTC().Format(time.RFC3339))
			return c.Objects.Status().Patch(ctx, definition, client.RawPatch(types.JSONPatchType, patch))
		}
	}
	return errors.New("the definition " + name + " is not established")
}
