// Package dropped finds the connections that network policies drop, whatever enforces them, and proves which of them a workload needs.
package dropped

import (
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/network"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

//go:embed watch.nft
var watchRules string

// Watch reads what a cluster's nodes have dropped.
type Watch struct {
	Client  *kube.Client
	Nodes   []cluster.Node
	Watcher *observe.Watcher
}

// Start has the nodes note their drops from now on. It keeps what they have noted for other cases.
func (w Watch) Start(ctx context.Context) error {
	for _, node := range w.Nodes {
		if _, err := node.Exec(ctx, strings.NewReader(watchRules), "nft", "--file", "/dev/stdin"); err != nil {
			return err
		}
	}
	return nil
}

// Suspect is a dropped connection, and the policies that isolate one of its ends.
type Suspect struct {
	network.Drop
	Policies []string
}

var flowPattern = regexp.MustCompile(`([\d.]+) \. ([\d.]+) \. (\d+) \. (\d+)`)

// suspects returns the dropped connections that have one of the workloads at either end.
func (w Watch) suspects(ctx context.Context, workloads []string) (found []Suspect, _ error) {
	policies, err := w.Client.Typed.NetworkingV1().NetworkPolicies("").List(ctx, metav1.ListOptions{LabelSelector: "!" + openingLabel})
	if err != nil {
		return nil, err
	}
	for _, node := range w.Nodes {
		listed, err := node.Exec(ctx, nil, "nft", "--numeric", "list", "set", "ip", "gauntlet", "dropped")
		if err != nil {
			return nil, err
		}
		for _, flow := range flowPattern.FindAllStringSubmatch(string(listed), -1) {
			found = append(found, w.suspectsOf(flow[1], flow[2], flow[3], flow[4], policies.Items)...)
		}
	}
	found = slices.DeleteFunc(found, func(one Suspect) bool {
		return !slices.Contains(workloads, one.From.Name) && !slices.Contains(workloads, one.To.Name)
	})
	// Every replica's connection is the same suspect.
	slices.SortFunc(found, func(a, b Suspect) int { return strings.Compare(a.Opening().Name, b.Opening().Name) })
	return slices.CompactFunc(found, Suspect.isSame), nil
}

func (s Suspect) isSame(other Suspect) bool {
	return s.Opening().Name == other.Opening().Name
}

func (w Watch) suspectsOf(source, destination, protocol, port string, policies []networkingv1.NetworkPolicy) (found []Suspect) {
	number, _ := strconv.ParseInt(port, 10, 32)
	drop := network.Drop{Port: int32(number), Protocol: map[string]corev1.Protocol{"6": corev1.ProtocolTCP, "17": corev1.ProtocolUDP, "132": corev1.ProtocolSCTP}[protocol]}
	client := w.Watcher.PodAt(source)
	server := w.Watcher.PodAt(destination)
	drop.From = w.endOf(source, client)
	drop.To = w.endOf(destination, server)
	for direction, pod := range map[networkingv1.PolicyType]*corev1.Pod{networkingv1.PolicyTypeEgress: client, networkingv1.PolicyTypeIngress: server} {
		// A connection from no pod is that of one which has since been deleted.
		if pod == nil || client == nil {
			continue
		}
		if isolating := network.Isolating(policies, pod, direction); len(isolating) > 0 {
			found = append(found, newSuspect(drop, direction, isolating))
		}
	}
	return found
}

func newSuspect(drop network.Drop, direction networkingv1.PolicyType, isolating []networkingv1.NetworkPolicy) Suspect {
	suspect := Suspect{Drop: drop}
	suspect.Direction = direction
	if direction == networkingv1.PolicyTypeEgress {
		suspect.From = drop.From.Within(isolating)
	} else {
		suspect.To = drop.To.Within(isolating)
	}
	for _, policy := range isolating {
		suspect.Policies = append(suspect.Policies, policy.Name)
	}
	return suspect
}

func (w Watch) endOf(address string, pod *corev1.Pod) network.End {
	if pod == nil {
		return network.End{Name: address}
	}
	return network.Workload(w.Watcher.WorkloadOf(pod))
}
