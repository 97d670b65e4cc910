package census

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Live is a connection to a user's cluster. It only gets and lists.
type Live struct {
	Version  release.Version
	objects  dynamic.Interface
	metadata metadata.Interface
	mapper   meta.RESTMapper
}

// Connect asks a cluster for its version and its kinds.
func Connect(ctx context.Context, config *rest.Config) (*Live, error) {
	const requestsPerSecond = 20
	config = rest.CopyConfig(config)
	config.UserAgent = "gauntlet"
	config.QPS = requestsPerSecond
	config.Burst = requestsPerSecond * 5
	config.WarningHandler = rest.NoWarnings{}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	info, err := kinds.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	live := &Live{}
	if live.Version, err = release.ParseBuild(info.GitVersion); err != nil {
		return nil, err
	}
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, kinds)
	if err != nil {
		return nil, err
	}
	live.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	if live.objects, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	live.metadata, err = metadata.NewForConfig(config)
	return live, err
}

// ReadCluster adds the objects of a cluster that matter under the target. What the user may not list becomes a gap.
func (c *Census) ReadCluster(ctx context.Context, live *Live, target profile.Profile) error {
	c.isLive = true
	c.Version = live.Version
	required := append(workloadKinds(), namespaceKind())
	kinds := slices.Concat(required, standingKinds(), []schema.GroupKind{webhookKind()})
	if c.ForPolicies {
		kinds = append(kinds, schema.GroupKind{Kind: "LimitRange"})
	}
	if target.DependsOnGrants() {
		kinds = append(kinds, grantKinds()...)
	}
	for _, kind := range kinds {
		switch err := c.list(ctx, live, kind, live.listWhole); {
		case err == nil, meta.IsNoMatchError(err) && !slices.Contains(required, kind):
		case apierrors.IsForbidden(err) && kind == webhookKind():
			c.notChecked = append(c.notChecked, result.NotChecked{Object: "mutating webhooks", Reason: "you may not list them, so only pods show what they inject"})
		case apierrors.IsForbidden(err):
			c.gaps = append(c.gaps, c.kindGap(kind, "you may not list them: "+err.Error()))
		default:
			return fmt.Errorf("listing every %s: %w", kind.Kind, err)
		}
	}
	return c.readOwners(ctx, live, kinds)
}

// readOwners lists the metadata of the custom kinds that own workloads, to find who owns those in turn.
func (c *Census) readOwners(ctx context.Context, live *Live, done []schema.GroupKind) error {
	for {
		wanted := map[schema.GroupKind]bool{}
		for _, one := range c.owners {
			wanted[one.parent.GroupKind] = true
		}
		for key := range c.samples {
			wanted[key.parent.GroupKind] = true
		}
		maps.DeleteFunc(wanted, func(kind schema.GroupKind, _ bool) bool { return kind.Group == "" || slices.Contains(done, kind) })
		if len(wanted) == 0 {
			return nil
		}
		for _, kind := range slices.SortedFunc(maps.Keys(wanted), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) }) {
			done = append(done, kind)
			// Their pods are judged either way, under the last owner that is known.
			if err := c.list(ctx, live, kind, live.listMetadata); ctx.Err() != nil {
				return err
			}
		}
	}
}

// lister returns one page of a resource.
type lister func(ctx context.Context, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) (runtime.Object, error)

func (l *Live) listWhole(ctx context.Context, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) (runtime.Object, error) {
	return l.objects.Resource(resource).Namespace(namespace).List(ctx, options)
}

func (l *Live) listMetadata(ctx context.Context, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) (runtime.Object, error) {
	return l.metadata.Resource(resource).Namespace(namespace).List(ctx, options)
}

func (c *Census) list(ctx context.Context, live *Live, kind schema.GroupKind, page lister) error {
	mapping, err := live.mapper.RESTMapping(kind)
	if err != nil {
		return err
	}
	add := func(object runtime.Object) error {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return err
		}
		body := &unstructured.Unstructured{Object: fields}
		body.SetGroupVersionKind(mapping.GroupVersionKind)
		return c.Add(body, yamlfile.Position{File: c.Name})
	}
	namespaces := c.Namespaces
	if len(namespaces) == 0 || mapping.Scope.Name() == meta.RESTScopeNameRoot && kind != namespaceKind() {
		namespaces = []string{metav1.NamespaceAll}
	}
	var faults []error
	for _, namespace := range namespaces {
		// Someone who may read only some namespaces can get those, but not list them.
		if kind == namespaceKind() && namespace != metav1.NamespaceAll {
			object, err := live.objects.Resource(mapping.Resource).Get(ctx, namespace, metav1.GetOptions{})
			if err == nil {
				err = add(object)
			}
			faults = append(faults, client.IgnoreNotFound(err))
			continue
		}
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return page(ctx, mapping.Resource, namespace, options)
		})
		pages.PageBufferSize = 1
		faults = append(faults, pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, add))
	}
	// A refusal must not hide a failure.
	if index := slices.IndexFunc(faults, func(err error) bool { return err != nil && !apierrors.IsForbidden(err) }); index >= 0 {
		return faults[index]
	}
	return cmp.Or(faults...)
}
