package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// AwaitServiceAccount waits until pods can use a service account. Before 1.24 they also need its token.
func (c *Client) AwaitServiceAccount(ctx context.Context, namespace, name string) error {
	return timeout.Poll(ctx, func(ctx context.Context) error {
		account, err := c.Typed.CoreV1().ServiceAccounts(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("namespace %s: %w", namespace, err)
		}
		isToken := func(secret corev1.ObjectReference) bool { return strings.Contains(secret.Name, "-token-") }
		if !c.Version.AtLeast(1, 24, 0) && !slices.ContainsFunc(account.Secrets, isToken) {
			return fmt.Errorf("the service account %s/%s has no token", namespace, name)
		}
		return nil
	})
}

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
