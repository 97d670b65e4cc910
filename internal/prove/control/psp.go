package control

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
)

// mustPassPSP fails if PodSecurityPolicy refuses a pod. A refusal by Pod Security is fine, since that comes later.
func (p *Prover) mustPassPSP(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	refusal, err := dryRunPod(ctx, client, p.namespace, pod)
	if refusal != "" && !p.isRefusedBy(refusal, violation.PSA) {
		return fmt.Errorf("a pod that the policy allows was refused: %s", refusal)
	}
	return err
}

func (p *Prover) pspProofs() []proof.Proof {
	return []proof.Proof{
		{Name: "psp refuses a privileged pod", Prove: func(ctx context.Context) (string, error) { return p.mustRefusePrivileged(ctx, violation.PSP) }},
		{Name: "psp allows an unprivileged pod", Prove: func(ctx context.Context) (string, error) {
			return "admitted", p.mustPassPSP(ctx, p.ordinary, podAt(admission.LevelBaseline))
		}},
	}
}
