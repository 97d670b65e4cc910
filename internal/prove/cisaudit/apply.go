package cisaudit

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	meta "k8s.io/client-go/applyconfigurations/meta/v1"
	networking "k8s.io/client-go/applyconfigurations/networking/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// builtInNamespaces are the only ones that RKE2 hardens. Those made later get nothing.
func builtInNamespaces() []string {
	return []string{metav1.NamespaceDefault, corev1.NamespaceNodeLease, metav1.NamespacePublic, metav1.NamespaceSystem}
}

// isolatedNamespaces get a default network policy. RKE2 leaves out the one for leases, though the benchmark asks for all.
func isolatedNamespaces(hardening profile.Profile) []string {
	if hardening.Has(profile.CIS) {
		return builtInNamespaces()
	}
	return []string{metav1.NamespaceDefault, metav1.NamespacePublic, metav1.NamespaceSystem}
}

// Apply makes the changes of the profile that are API objects: the default network policies, and no token for the
// default service accounts. It can be repeated, and does nothing for a profile that does not harden nodes.
func Apply(ctx context.Context, client *kube.Client, hardening profile.Profile) error {
	if !hardening.HardensNodes() {
		return nil
	}
	for _, namespace := range builtInNamespaces() {
		if err := stopAutomount(ctx, client, namespace); err != nil {
			return fmt.Errorf("turning off the automount of %s/default: %w", namespace, err)
		}
	}
	// The exception comes first, so that DNS is never cut off.
	policies := []*networking.NetworkPolicyApplyConfiguration{dnsPolicy()}
	for _, namespace := range isolatedNamespaces(hardening) {
		policies = append(policies, sameNamespacePolicy(namespace))
	}
	for _, policy := range policies {
		options := metav1.ApplyOptions{FieldManager: "gauntlet-cis", Force: true}
		if _, err := client.Typed.NetworkingV1().NetworkPolicies(*policy.Namespace).Apply(ctx, policy, options); err != nil {
			return fmt.Errorf("applying the network policy %s/%s: %w", *policy.Namespace, *policy.Name, err)
		}
	}
	return nil
}

func stopAutomount(ctx context.Context, client *kube.Client, namespace string) error {
	if err := client.AwaitServiceAccount(ctx, namespace, defaultAccount); err != nil {
		return err
	}
	_, err := client.Typed.CoreV1().ServiceAccounts(namespace).Patch(ctx, defaultAccount, types.MergePatchType,
		[]byte(`{"automountServiceAccountToken":false}`), metav1.PatchOptions{})
	return err
}

func sameNamespacePolicy(namespace string) *networking.NetworkPolicyApplyConfiguration {
	return networking.NetworkPolicy("default-network-policy", namespace).WithSpec(networking.NetworkPolicySpec().
		WithPodSelector(meta.LabelSelector()).
		WithPolicyTypes(networkingv1.PolicyTypeIngress).
		WithIngress(networking.NetworkPolicyIngressRule().WithFrom(networking.NetworkPolicyPeer().WithPodSelector(meta.LabelSelector()))))
}

func dnsPolicy() *networking.NetworkPolicyApplyConfiguration {
	port := func(protocol corev1.Protocol) *networking.NetworkPolicyPortApplyConfiguration {
		return networking.NetworkPolicyPort().WithProtocol(protocol).WithPort(intstr.FromInt32(53))
	}
	return networking.NetworkPolicy("default-network-dns-policy", metav1.NamespaceSystem).WithSpec(networking.NetworkPolicySpec().
		WithPodSelector(meta.LabelSelector().WithMatchLabels(map[string]string{"k8s-app": "kube-dns"})).
		WithPolicyTypes(networkingv1.PolicyTypeIngress).
		WithIngress(networking.NetworkPolicyIngressRule().WithPorts(port(corev1.ProtocolTCP), port(corev1.ProtocolUDP))))
}
