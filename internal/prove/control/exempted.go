package control

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psp"
)

// ErrInconclusive means that the pod was refused for another reason before any policy saw it.
var ErrInconclusive = errors.New(verdict.ExemptionUnknown)

// WouldRefuse asks the server what it would find wrong with an admitted pod, if no exemption, label or grant helped it.
// With nearestSCC, the faults are those of one SCC.
func (p *Prover) WouldRefuse(ctx context.Context, admitted *corev1.Pod, nearestSCC bool) ([]violation.Violation, error) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: admitted.Name, Labels: admitted.Labels, Annotations: maps.Clone(admitted.Annotations)},
		Spec:       *admitted.Spec.DeepCopy(),
	}
	// The controls' namespace has only the default account.
	pod.Spec.ServiceAccountName = ""
	pod.Spec.DeprecatedServiceAccount = ""
	pod.Spec.AutomountServiceAccountToken = new(false)
	// A runtime class can be what exempts the pod.
	pod.Spec.RuntimeClassName = nil
	pod.Spec.Overhead = nil
	delete(pod.Annotations, psp.ChosenAnnotation)

	if err := p.moveToOwnRanges(ctx, pod, admitted.Namespace); err != nil {
		return nil, err
	}
	refusal, err := dryRunPod(ctx, p.ordinary, p.namespace, pod)
	if err != nil {
		return nil, fmt.Errorf("asking whether %s needs its exemption: %w", admitted.Name, err)
	}
	// The user's own policies may object to the changes above. They come after the profile, so the profile let the pod through.
	if p.isRefusedByUserPolicy(refusal) {
		return nil, nil
	}
	found := rules.FromRefusal(refusal, p.client.Version)
	if refusal != "" && len(found) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrInconclusive, refusal)
	}
	if nearestSCC && len(found) > 0 && found[0].Source == violation.SCC {
		all, err := p.client.SCCs(ctx)
		if err != nil {
			return nil, err
		}
		name, faults, err := NearestSCC(all, p.client.Version, pod, func(pod *corev1.Pod) (string, error) {
			return dryRunPod(ctx, p.ordinary, p.namespace, pod)
		})
		if name != "" || err != nil {
			return faults, err
		}
	}
	return found, nil
}
