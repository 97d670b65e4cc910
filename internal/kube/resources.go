package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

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
