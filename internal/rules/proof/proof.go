// Package proof runs controls: the checks that show that a cluster's hardening is on.
package proof

import (
	"context"
	"errors"
	"fmt"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// Proof is one control. Prove returns what the cluster answered, or an error if that is not what the profile demands.
type Proof struct {
	Name  string
	Prove func(context.Context) (answer string, err error)
}

// Run runs every proof. The error names those that failed.
func Run(ctx context.Context, proofs []Proof) ([]result.Control, error) {
	controls := make([]result.Control, len(proofs))
	var faults []error
	for i, proof := range proofs {
		answer, err := proof.Prove(ctx)
		controls[i] = result.Control{Name: proof.Name, Verdict: result.Pass, Message: answer}
		if err != nil {
			controls[i].Verdict = result.Fail
			controls[i].Message = err.Error()
			faults = append(faults, fmt.Errorf("the control %q failed: %w", proof.Name, err))
		}
	}
	return controls, errors.Join(faults...)
}
