package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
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

// NamespacedResources lists the resources that a namespace can hold and that can be deleted, as of the first call.
func (c *Client) NamespacedResources(ctx context.Context) ([]schema.GroupVersionResource, error) {
	c.discovering.Lock()
	defer c.discovering.Unlock()
	if c.namespaced != nil {
		return c.namespaced, nil
	}
	lists, err := c.Typed.Discovery().ServerPreferredNamespacedResourcesWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the server's resources: %w", err)
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, lists))
	if err != nil {
		return nil, fmt.Errorf("listing the server's resources: %w", err)
	}
	// These are the core group's events over again.
	c.namespaced = slices.DeleteFunc(slices.Collect(maps.Keys(resources)), func(resource schema.GroupVersionResource) bool {
		return resource.Group == "events.k8s.io"
	})
	return c.namespaced, nil
}

// Serves reports whether the server has an API group.
func (c *Client) Serves(ctx context.Context, group string) bool {
	return c.Typed.CoreV1().RESTClient().Get().AbsPath("/apis", group).Do(ctx).Error() == nil
}
