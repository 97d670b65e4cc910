package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// admissionResources lists the resources whose objects can change whether a pod is admitted.
func admissionResources() (resources []schema.GroupVersionResource) {
	for version, names := range map[schema.GroupVersion][]string{
		{Version: "v1"}: {"namespaces", "serviceaccounts", "limitranges", "resourcequotas", "configmaps"},
		{Group: "rbac.authorization.k8s.io", Version: "v1"}: {"roles", "rolebindings", "clusterroles", "clusterrolebindings"},
		{Group: "admissionregistration.k8s.io", Version: "v1"}: {
			"mutatingwebhookconfigurations", "validatingwebhookconfigurations", "validatingadmissionpolicies", "validatingadmissionpolicybindings",
			"mutatingadmissionpolicybindings",
		},
		{Group: "apiextensions.k8s.io", Version: "v1"}:  {"customresourcedefinitions"},
		{Group: "policy", Version: "v1beta1"}:           {"podsecuritypolicies"},
		{Group: "security.openshift.io", Version: "v1"}: {"securitycontextconstraints"},
		{Group: "node.k8s.io", Version: "v1"}:           {"runtimeclasses"},
		{Group: "scheduling.k8s.io", Version: "v1"}:     {"priorityclasses"},
	} {
		for _, name := range names {
			resources = append(resources, version.WithResource(name))
		}
	}
	return resources
}

// inventoryFile has what the cluster held when it was kept.
const inventoryFile = "inventory.json"

// inventory has the metadata of every object that can decide a verdict, by resource, namespace and name.
type inventory map[string]metav1.ObjectMeta

func takeInventory(ctx context.Context, config *rest.Config) (inventory, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	objects, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	custom, err := customResources(ctx, config)
	if err != nil {
		return nil, err
	}
	all := inventory{}
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for _, resource := range slices.Concat(admissionResources(), custom) {
		group.Go(func() error {
			list, err := objects.Resource(resource).List(ctx, metav1.ListOptions{})
			if err != nil {
				return client.IgnoreNotFound(err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			for _, item := range list.Items {
				all[path.Join(resource.Resource, item.Namespace, item.Name)] = item.ObjectMeta
			}
			return nil
		})
	}
	return all, group.Wait()
}

// customResources lists the cluster's custom resources, since any of them may be a policy's parameter.
func customResources(ctx context.Context, config *rest.Config) (resources []schema.GroupVersionResource, _ error) {
	definitions, err := apiextensions.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	list, err := definitions.CustomResourceDefinitions().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	for _, definition := range list.Items {
		// A policy engine writes its notes on a policy there, at times well after the policy has gone.
		if strings.HasPrefix(definition.Spec.Group, "status.") {
			continue
		}
		for _, version := range definition.Status.StoredVersions {
			resources = append(resources, schema.GroupVersionResource{Group: definition.Spec.Group, Version: version, Resource: definition.Spec.Names.Plural})
		}
	}
	return resources, nil
}

// saveInventory records what the cluster holds, except for objects that are being deleted.
func saveInventory(ctx context.Context, config *rest.Config, dir string) error {
	all, err := takeInventory(ctx, config)
	if err != nil {
		return err
	}
	staying := maps.Clone(all)
	maps.DeleteFunc(staying, func(_ string, object metav1.ObjectMeta) bool {
		return object.DeletionTimestamp != nil || all["namespaces/"+object.Namespace].DeletionTimestamp != nil
	})
	encoded, err := json.Marshal(staying)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, inventoryFile), encoded, 0o600))
}

// CheckUntouched fails if someone has changed a kept cluster by hand, since a namespace label, for example, could make a case
// pass wrongly. It finds writes by their field manager, and deletions by comparing with the saved inventory.
func CheckUntouched(ctx context.Context, config *rest.Config, dir string) error {
	const advice = "undo that, or end it with gauntlet down and start another"
	now, err := takeInventory(ctx, config)
	if err != nil {
		return err
	}
	var before inventory
	encoded, err := os.ReadFile(filepath.Join(dir, inventoryFile))
	if err = cmp.Or(err, json.Unmarshal(encoded, &before)); err != nil {
		return fmt.Errorf("what the kept cluster began with is not known; end it with gauntlet down and start another: %w", err)
	}
	ours := []string{"gauntlet", apiServer, controllerManager, "clusterrole-aggregation-controller"}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		for _, fields := range now[name].ManagedFields {
			// A policy engine has written to its objects before the cluster was kept.
			isOld := slices.ContainsFunc(before[name].ManagedFields, func(old metav1.ManagedFieldsEntry) bool { return old.Manager == fields.Manager })
			if !slices.Contains(ours, fields.Manager) && !isOld {
				return fmt.Errorf("%s has changed %s in the kept cluster; %s", fields.Manager, name, advice)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		object, isThere := now[name]
		if !isThere || !maps.Equal(object.Labels, before[name].Labels) || !maps.Equal(object.Annotations, before[name].Annotations) || object.Generation != before[name].Generation {
			return fmt.Errorf("%s was deleted or changed in the kept cluster; %s", name, advice)
		}
	}
	return nil
}
