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
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// End is one end of a connection.
type End struct {
	// Name is a workload, as namespace/Kind/name, or the address of something that is no pod.
	Name string
	// Selector selects the workload's pods, in the syntax of kubectl's --selector.
	Selector string
}

func (e End) podSelector() metav1.LabelSelector {
	parsed, _ := metav1.ParseToLabelSelector(e.Selector) // conjoin has written it, or DropsOf has checked it
	return *parsed
}

// Within narrows the end to the pods that one of the policies isolates. A further policy for the others would cut them off.
func (e End) Within(isolating []networkingv1.NetworkPolicy) End {
	var narrowed []string
	for _, policy := range isolating {
		narrowed = append(narrowed, conjoin(e.podSelector(), policy.Spec.PodSelector))
	}
	e.Selector = slices.MinFunc(narrowed, func(a, b string) int { return len(a) - len(b) })
	return e
}

// conjoin returns the selector for the pods that all the selectors have in common.
func conjoin(selectors ...metav1.LabelSelector) string {
	var terms []string
	for _, one := range selectors {
		selector, _ := metav1.LabelSelectorAsSelector(&one) // the API server has accepted it
		requirements, _ := selector.Requirements()
		for _, requirement := range requirements {
			terms = append(terms, requirement.String())
		}
	}
	return strings.Join(sorted.Set(terms), ",")
}

// Workload returns the end for a workload's pods.
func Workload(name string, pods metav1.LabelSelector) End {
	return End{Name: name, Selector: conjoin(pods)}
}

// Namespace is empty for an address.
func (e End) Namespace() string {
	if namespace, _, isWorkload := strings.Cut(e.Name, "/"); isWorkload {
		return namespace
	}
	return ""
}

func (e End) String() string {
	return fmt.Sprintf("%s (%s)", e.Name, e.Selector)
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

var dropPattern = regexp.MustCompile(`allows no (Ingress|Egress) on (\w+) port (\d{1,5}) from (\S+) \((.*)\) to (\S+) \((.*)\)`)

// DropsOf returns the connections that a violation's message names.
func DropsOf(v violation.Violation) (drops []Drop) {
	for _, match := range dropPattern.FindAllStringSubmatch(v.Message, -1) {
		_, fromErr := metav1.ParseToLabelSelector(match[5])
		_, toErr := metav1.ParseToLabelSelector(match[7])
		if fromErr != nil || toErr != nil {
			continue
		}
		port, _ := strconv.ParseInt(match[3], 10, 32)
		drops = append(drops, Drop{
			Direction: networkingv1.PolicyType(match[1]), Protocol: corev1.Protocol(match[2]), Port: int32(port),
			From: End{Name: match[4], Selector: match[5]}, To: End{Name: match[6], Selector: match[7]},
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
			PodSelector:       new(other.podSelector()),
		}
	}
	peers := []networkingv1.NetworkPolicyPeer{peer}
	ports := []networkingv1.NetworkPolicyPort{{Protocol: &d.Protocol, Port: new(intstr.FromInt32(d.Port))}}
	// The checksum tells apart the workloads of one name in different namespaces.
	name := fmt.Sprintf("%.60s-to-%.60s-%d-%.2x", path.Base(d.From.Name), path.Base(d.To.Name), d.Port, sha256.Sum256(fmt.Append(nil, d)))
	policy := &networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: isolated.Namespace()},
		Spec:       networkingv1.NetworkPolicySpec{PodSelector: isolated.podSelector(), PolicyTypes: []networkingv1.PolicyType{d.Direction}},
	}
	if d.Direction == networkingv1.PolicyTypeEgress {
		policy.Spec.Egress = []networkingv1.NetworkPolicyEgressRule{{To: peers, Ports: ports}}
	} else {
		policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{From: peers, Ports: ports}}
	}
	return policy
}

// Isolating returns the policies that limit a pod's traffic in one direction.
func Isolating(policies []networkingv1.NetworkPolicy, pod *corev1.Pod, direction networkingv1.PolicyType) (found []networkingv1.NetworkPolicy) {
	for _, policy := range policies {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err == nil && policy.Namespace == pod.Namespace && selector.Matches(labels.Set(pod.Labels)) && slices.Contains(policy.Spec.PolicyTypes, direction) {
			found = append(found, policy)
		}
	}
	return found
}
