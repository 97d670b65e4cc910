package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Find reads the object that a reference names.
func (c *Client) Find(ctx context.Context, objects client.Client, ref manifest.Ref) (manifest.Object, error) {
	kind, err := c.kindOf(ctx, ref)
	if err != nil {
		return manifest.Object{}, err
	}
	body := &unstructured.Unstructured{}
	body.SetGroupVersionKind(kind)
	err = objects.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, body)
	return manifest.Object{Body: body, Origin: ref.String()}, err
}

// Select is Find for a reference that may have no name. It then reads all the objects of the kind that the label selector picks.
func (c *Client) Select(ctx context.Context, objects client.Client, ref manifest.Ref, selector string) (found []manifest.Object, _ error) {
	if ref.Name != "" {
		object, err := c.Find(ctx, objects, ref)
		if err != nil {
			return nil, err
		}
		return []manifest.Object{object}, nil
	}
	kind, err := c.kindOf(ctx, ref)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err = objects.List(ctx, list, &client.ListOptions{Namespace: ref.Namespace, Raw: &metav1.ListOptions{LabelSelector: selector}})
	for i := range list.Items {
		found = append(found, manifest.Object{Body: &list.Items[i]})
	}
	return found, err
}

// kindOf looks for a kind without a group in the built-in groups first.
func (c *Client) kindOf(ctx context.Context, ref manifest.Ref) (schema.GroupVersionKind, error) {
	// A group that does not answer is no reason not to look in the others.
	lists, err := c.Typed.Discovery().ServerPreferredResourcesWithContext(ctx)
	if len(lists) == 0 {
		return schema.GroupVersionKind{}, fmt.Errorf("listing the server's resources: %w", err)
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
		return schema.GroupVersionKind{}, fmt.Errorf("%w; check the kind, and whether it is in a namespace",
			&meta.NoKindMatchError{GroupKind: schema.GroupKind{Group: ref.Group, Kind: ref.Kind}})
	}
	return slices.MinFunc(kinds, func(a, b schema.GroupVersionKind) int {
		return strings.Count(a.Group, ".") - strings.Count(b.Group, ".")
	}), nil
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
