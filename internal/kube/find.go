package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Find reads the object that a reference names. A kind without a group is looked for in the built-in groups first.
func (c *Client) Find(ctx context.Context, objects client.Client, ref manifest.Ref) (manifest.Object, error) {
	// A group that does not answer is no reason not to look in the others.
	lists, err := c.Typed.Discovery().ServerPreferredResourcesWithContext(ctx)
	if len(lists) == 0 {
		return manifest.Object{}, fmt.Errorf("listing the server's resources: %w", err)
	}
	var kinds []schema.GroupVersionKind
	for _, list := range lists {
		for _, resource := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind)
			if resource.Kind == ref.Kind && (ref.Group == "" || ref.Group == kind.Group) && resource.Namespaced == (ref.Namespace != "") {
				kinds = append(kinds, kind)
			}
		}
	}
	if len(kinds) == 0 {
		return manifest.Object{}, fmt.Errorf("%w; check the kind, and whether it is in a namespace",
			&meta.NoKindMatchError{GroupKind: schema.GroupKind{Group: ref.Group, Kind: ref.Kind}})
	}
	body := &unstructured.Unstructured{}
	body.SetGroupVersionKind(slices.MinFunc(kinds, func(a, b schema.GroupVersionKind) int {
		return strings.Count(a.Group, ".") - strings.Count(b.Group, ".")
	}))
	err = objects.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, body)
	return manifest.Object{Body: body, Origin: ref.String()}, err
}
