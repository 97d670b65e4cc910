package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

func (p *Prover) sccProofs() []proof.Proof {
	return []proof.Proof{
		{Name: "scc refuses a privileged pod", Prove: func(ctx context.Context) (string, error) { return p.mustRefusePrivileged(ctx, violation.SCC) }},
		{Name: "scc gives a plain pod a uid of its namespace", Prove: p.mustAssignUser},
	}
}

func (p *Prover) mustAssignUser(ctx context.Context) (string, error) {
	pod, err := p.ordinary.CoreV1().Pods(p.namespace).Create(ctx, podAt(admission.LevelBaseline), dryRun())
	if kube.IsRefusal(err) && (p.isRefusedBy(err.Error(), violation.PSA) || p.isRefusedByUserPolicy(err.Error())) {
		return "it got past the SCCs, and then: " + err.Error(), nil
	}
	if err != nil {
		return "", err
	}
	// OpenShift gives a new namespace its ranges a moment later, and admits no pod until then.
	ranges, err := p.rangesOf(ctx, p.namespace)
	if err != nil {
		return "", err
	}
	user := cmp.Or(pod.Spec.Containers[0].SecurityContext, &corev1.SecurityContext{}).RunAsUser
	if user == nil || *user != ranges.Users.Min {
		return "", errors.New("it was admitted without one, so the hardening is off")
	}
	return fmt.Sprintf("admitted by %s, as uid %d", pod.Annotations[scc.ChosenAnnotation], *user), nil
}

func (p *Prover) rangesOf(ctx context.Context, name string) (scc.Ranges, error) {
	namespace, err := p.client.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return scc.Ranges{}, err
	}
	return scc.ReadRanges(namespace.Annotations)
}

// moveToOwnRanges moves a pod's IDs from its namespace's OpenShift ranges to those of the controls' namespace, which would refuse them
// otherwise.
func (p *Prover) moveToOwnRanges(ctx context.Context, pod *corev1.Pod, from string) error {
	if p.profile.OpenShift == nil {
		return nil
	}
	theirs, theirErr := p.rangesOf(ctx, from)
	ours, ourErr := p.rangesOf(ctx, p.namespace)
	if err := errors.Join(theirErr, ourErr); err != nil {
		return err
	}
	theirs.Move(pod, ours)
	return nil
}

// NearestSCC offers a refused pod to one SCC at a time, and returns the one that finds the fewest faults among those that it may use.
// Of two that are as near, it takes the one that OpenShift tries first. The name is empty if the pod may use none.
func NearestSCC(all []scc.Constraints, server release.Version, pod *corev1.Pod, send func(*corev1.Pod) (refusal string, _ error)) (
	name string, faults []violation.Violation, _ error,
) {
	if pod.Annotations[scc.RequiredAnnotation] != "" {
		return "", nil, nil
	}
	for _, candidate := range scc.InOrder(all, scc.ReleaseOf(server)) {
		offered := pod.DeepCopy()
		metav1.SetMetaDataAnnotation(&offered.ObjectMeta, scc.RequiredAnnotation, candidate.Name)
		metav1.SetMetaDataAnnotation(&offered.ObjectMeta, scc.OfferedAnnotation, "true")
		refusal, err := send(offered)
		if err != nil {
			return "", nil, err
		}
		found := rules.FromRefusal(refusal, server)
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
