package control

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// NearestSCC offers a refused pod to one SCC at a time, and returns the one that finds the fewest faults among those that it may use.
// Of two that are as near, it takes the one that OpenShift tries first. The name is empty if the pod may use none.
func NearestSCC(ctx context.Context, client *kube.Client, pod *corev1.Pod, send func(context.Context, *corev1.Pod) (refusal string, _ error)) (
	name string, faults []violation.Violation, _ error,
) {
	all, err := client.SCCs(ctx)
	if err != nil || pod.Annotations[scc.RequiredAnnotation] != "" {
		return "", nil, err
	}
	for _, candidate := range scc.InOrder(all, scc.ReleaseOf(client.Version)) {
		offered := pod.DeepCopy()
		metav1.SetMetaDataAnnotation(&offered.ObjectMeta, scc.RequiredAnnotation, candidate.Name)
		metav1.SetMetaDataAnnotation(&offered.ObjectMeta, scc.OfferedAnnotation, "true")
		refusal, err := send(ctx, offered)
		if err != nil {
			return "", nil, err
		}
		found := rules.FromRefusal(refusal, client.Version)
		isUsable := len(found) > 0 && !slices.ContainsFunc(found, func(one violation.Violation) bool {
			return one.Source != violation.SCC || one.Rule == fielderror.NoneUsable
		})
		if isUsable && (name == "" || len(found) < len(faults)) {
			name = candidate.Name
			faults = found
		}
	}
	return name, faults, nil
}
