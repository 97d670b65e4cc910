// Package enforce waits until a policy engine in a cluster can be shown to enforce its policies.
package enforce

import (
	"context"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// Running is an engine whose webhook is registered in a cluster.
type Running struct {
	engine product.Provable
	client *kube.Client
	// service is nil for a webhook that has an address instead.
	service *admissionv1.ServiceReference
}

// Find looks for the engine's webhook.
func Find(ctx context.Context, cluster *kube.Client, engine product.Provable) (Running, error) {
	list, err := cluster.Typed.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return Running{}, err
	}
	for _, configuration := range list.Items {
		for _, webhook := range configuration.Webhooks {
			if engine.Serves(webhook.Name) {
				return Running{engine: engine, client: cluster, service: webhook.ClientConfig.Service}, nil
			}
		}
	}
	return Running{}, errors.New(engine.Name() + " does not run here")
}

// Namespace returns the namespace of the engine's pods, or "".
func (r Running) Namespace() string {
	if r.service == nil {
		return ""
	}
	return r.service.Namespace
}

// AwaitAnswer returns once the server reaches the engine.
func (r Running) AwaitAnswer(ctx context.Context) error {
	return timeout.PollSlowly(ctx, func(ctx context.Context) error { return r.engine.Answers(ctx, r.client) })
}

// AwaitLoaded returns once every pod of the engine has loaded the policy.
func (r Running) AwaitLoaded(ctx context.Context, policy manifest.Object) error {
	objects, err := r.client.NewObjects()
	if err != nil {
		return err
	}
	policy.Body = policy.Body.DeepCopy()
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		pods, err := r.pods(ctx)
		if err = errors.Join(err, objects.Get(ctx, client.ObjectKeyFromObject(policy.Body), policy.Body)); err != nil {
			return err
		}
		return r.engine.Enforces(policy, pods)
	})
}

func (r Running) pods(ctx context.Context) (names []string, _ error) {
	if r.service == nil {
		return nil, nil
	}
	list, err := r.client.Typed.DiscoveryV1().EndpointSlices(r.service.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: discoveryv1.LabelServiceName + "=" + r.service.Name,
	})
	if err != nil {
		return nil, err
	}
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if isReady := endpoint.Conditions.Ready; endpoint.TargetRef != nil && (isReady == nil || *isReady) {
				names = append(names, endpoint.TargetRef.Name)
			}
		}
	}
	return names, nil
}

// Serves returns nil if the server has an object's kind.
func Serves(ctx context.Context, cluster *kube.Client, object manifest.Object) error {
	list, err := cluster.Typed.Discovery().ServerResourcesForGroupVersionWithContext(ctx, object.Body.GetAPIVersion())
	if err == nil && !slices.ContainsFunc(list.APIResources, func(resource metav1.APIResource) bool { return resource.Kind == object.Body.GetKind() }) {
		err = fmt.Errorf("the server has no kind %s", object.Body.GetKind())
	}
	return err
}

// AwaitKind returns once the server has an object's kind.
func AwaitKind(ctx context.Context, cluster *kube.Client, object manifest.Object) error {
	return timeout.PollSlowly(ctx, func(ctx context.Context) error { return Serves(ctx, cluster, object) })
}
