package local

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// decisiveResources are those whose objects can change what admission says to a pod.
func decisiveResources() (resources []schema.GroupVersionResource) {
	for version, names := range map[schema.GroupVersion][]string{
		{Version: "v1"}: {"namespaces", "serviceaccounts", "limitranges", "resourcequotas", "configmaps"},
		{Group: "rbac.authorization.k8s.io", Version: "v1"}: {"roles", "rolebindings", "clusterroles", "clusterrolebindings"},
		{Group: "admissionregistration.k8s.io", Version: "v1"}: {
			"mutatingwebhookconfigurations", "validatingwebhookconfigurations", "validatingadmissionpolicies", "validatingadmissionpolicybindings",
			"mutatingadmissionpolicybindings",
		},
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

// checkUntouched fails if someone has used the kubeconfig to label a namespace, say, after which a case would pass that should not.
// It goes by the server's record of who has written each field.
func checkUntouched(ctx context.Context, config *rest.Config) error {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	objects, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	ours := []string{"gauntlet", apiServer, controllerManager, "clusterrole-aggregation-controller"}
	group, ctx := errgroup.WithContext(ctx)
	for _, resource := range decisiveResources() {
		group.Go(func() error {
			list, err := objects.Resource(resource).List(ctx, metav1.ListOptions{})
			if err != nil {
				return client.IgnoreNotFound(err)
			}
			for _, item := range list.Items {
				for _, fields := range item.ManagedFields {
					if !slices.Contains(ours, fields.Manager) {
						return fmt.Errorf("%s has changed %s/%s in the kept cluster; undo that, or end it with gauntlet down and start another",
							fields.Manager, resource.Resource, item.Name)
					}
				}
			}
			return nil
		})
	}
	return group.Wait()
}
