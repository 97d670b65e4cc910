package kube

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// AwaitHeartbeat returns once a node has renewed its Lease, which a kubelet does every ten seconds.
func (c *Client) AwaitHeartbeat(ctx context.Context, node string) error {
	leases := c.Typed.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	first, err := leases.Get(ctx, node, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		lease, err := leases.Get(ctx, node, metav1.GetOptions{})
		if err == nil && lease.Spec.RenewTime.Equal(first.Spec.RenewTime) {
			return errors.New("its Lease has not been renewed")
		}
		return err
	})
}
