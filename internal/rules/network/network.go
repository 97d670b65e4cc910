// Package network describes a connection that a NetworkPolicy drops, and the narrowest policy that lets it through.
package network

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// End is one end of a connection.
type End struct {
	// Name is a workload, as namespace/Kind/name, or the address of something that is no pod.
	Name string
	// Labels select the workload's pods.
	Labels labels.Set
}

// Namespace is empty for an address.
func (e End) Namespace() string {
	if namespace, _, isWorkload := strings.Cut(e.Name, "/"); isWorkload {
		return namespace
	}
	return ""
}

func (e End) String() string {
	return fmt.Sprintf("%s (%s)", e.Name, e.Labels)
}

// Drop is a connection that is stopped where it leaves its client, or where it reaches its server.
type Drop struct {
	Direction networkingv1.PolicyType
	From, To  End
	Protocol  corev1.Protocol
	Port      int32
}

// Isolated returns the end whose policies drop the connection, and the other one.
func (d Drop) Isolated() (isolated, peer End) {
	if d.Direction == networkingv1.PolicyTypeEgress {
		return d.From, d.To
	}
	return d.To, d.From
}

// Connection describes the two ends and the port.
func (d Drop) Connection() string {
	return fmt.Sprintf("%s port %d from %s to %s", d.Protocol, d.Port, d.From, d.To)
}

// By returns the violation of one of the policies that isolate the end.
func (d Drop) By(policy string) violation.Violation {
	isolated, _ := d.Isolated()
	return violation.Violation{
		Source: violation.Network, Rule: policy,
		Message: fmt.Sprintf("the NetworkPolicy %s/%s allows no %s on %s", isolated.Namespace(), policy, d.Direction, d.Connection()),
	}
}

var dropPattern = regexp.MustCompile(`allows no (Ingress|Egress) on (\w+) port (\d{1,5}) from (\S+) \((\S*)\) to (\S+) \((\S*)\)`)

// DropsOf returns the connections that a violation's message names.
func DropsOf(v violation.Violation) (drops []Drop) {
	end := func(name, selector string) End {
		parsed, _ := labels.ConvertSelectorToLabelsMap(selector) // By has written it
		return End{Name: name, Labels: parsed}
	}
	for _, match := range dropPattern.FindAllStringSubmatch(v.Message, -1) {
		port, _ := strconv.ParseInt(match[3], 10, 32)
		drops = append(drops, Drop{
			Direction: networkingv1.PolicyType(match[1]), Protocol: corev1.Protocol(match[2]), Port: int32(port),
			From: end(match[4], match[5]), To: end(match[6], match[7]),
		})
	}
	return drops
}

// Opening returns the policy that lets this connection through, and no other.
func (d Drop) Opening() *networkingv1.NetworkPolicy {
	isolated, other := d.Isolated()
	peer := networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: other.Name + "/32"}}
	if other.Namespace() != "" {
		peer = networkingv1.NetworkPolicyPeer{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: labels.Set{corev1.LabelMetadataName: other.Namespace()}},
			PodSelector:       &metav1.LabelSelector{MatchLabels: other.Labels},
		}
	}
	peers := []networkingv1.NetworkPolicyPeer{peer}
	ports := []networkingv1.NetworkPolicyPort{{Protocol: &d.Protocol, Port: new(intstr.FromInt32(d.Port))}}
	// The checksum tells apart the workloads of one name in different namespaces.
	name := fmt.Sprintf("%.60s-to-%.60s-%d-%.2x", path.Base(d.From.Name), path.Base(d.To.Name), d.Port, sha256.Sum256(fmt.Append(nil, d)))
	policy := &networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: isolated.Namespace()},
		Spec:       networkingv1.NetworkPolicySpec{PodSelector: metav1.LabelSelector{MatchLabels: isolated.Labels}, PolicyTypes: []networkingv1.PolicyType{d.Direction}},
	}
	if d.Direction == networkingv1.PolicyTypeEgress {
		policy.Spec.Egress = []networkingv1.NetworkPolicyEgressRule{{To: peers, Ports: ports}}
	} else {
		policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{From: peers, Ports: ports}}
	}
	return policy
}

// Isolating returns the names of the policies that limit a pod's traffic in one direction.
func Isolating(policies []networkingv1.NetworkPolicy, pod *corev1.Pod, direction networkingv1.PolicyType) (names []string) {
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err == nil && policy.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels)) && slices.Contains(policy.Spec.PolicyTypes, direction) {
			names = append(names, policy.Name)
		}
	}
	return names
}
