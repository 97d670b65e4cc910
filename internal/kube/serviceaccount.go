package kube

import (
	"context"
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
