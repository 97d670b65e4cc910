package control

import (
	"context"
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
)

// unhardenedProofs are for a server from before Pod Security, with no policy at all.
func (p *Prover) unhardenedProofs() []proof.Proof {
	return []proof.Proof{
		{Name: "admission allows a privileged pod", Prove: func(ctx context.Context) (string, error) {
			return p.mustAdmit(ctx, podAt(admission.LevelPrivileged))
		}},
		{Name: "admission refuses an unknown service account", Prove: func(ctx context.Context) (string, error) {
			pod := podAt(admission.LevelBaseline)
			pod.Spec.ServiceAccountName = "absent"
			refusal, err := dryRunPod(ctx, p.client.Typed, p.namespace, pod)
			if err == nil && !strings.Contains(refusal, `serviceaccount "absent" not found`) {
				err = fmt.Errorf("admission did not look the account up; the server said %q", refusal)
			}
			return refusal, err
		}},
	}
}
