package control

import (
	"context"
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
)

// unhardenedProofs are for a server from before Pod Security, with no policy at all.
func (p *Prover) unhardenedProofs() []Proof {
	return []Proof{
		{"admission allows a privileged pod", func(ctx context.Context) (string, error) {
			return p.mustAdmit(ctx, podAt(profile.LevelPrivileged))
		}},
		{"admission refuses an unknown service account", func(ctx context.Context) (string, error) {
			pod := podAt(profile.LevelBaseline)
			pod.Spec.ServiceAccountName = "absent"
			refusal, err := try(ctx, p.client.Typed, p.namespace, pod)
			if err == nil && !strings.Contains(refusal, `serviceaccount "absent" not found`) {
				err = fmt.Errorf("admission did not look the account up; the server said %q", refusal)
			}
			return refusal, err
		}},
	}
}
