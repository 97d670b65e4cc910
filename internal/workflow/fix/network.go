package fix

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/network"
)

// openings returns a NetworkPolicy for each connection that a workload needs and that is dropped.
func (w workload) openings() (changes []result.Change, _ error) {
	for _, one := range w.violations {
		for _, drop := range network.DropsOf(one) {
			policy := drop.Opening()
			encoded, err := json.Marshal(policy)
			if err != nil {
				return nil, err
			}
			change := result.Change{
				Kind: result.NetworkPolicy, Object: w.id, Objects: []json.RawMessage{encoded},
				Summary:   fmt.Sprintf("add the NetworkPolicy %s/%s, which allows %s", policy.Namespace, policy.Name, drop.Connection()),
				GivesAway: fmt.Sprintf("Whoever may create a pod with those labels in %s can make that connection.", drop.From.Namespace()),
			}
			if drop.From.Selector == "" || drop.To.Namespace() != "" && drop.To.Selector == "" {
				change.GivesAway = "One end has no labels, so the policy holds for every pod of that end's namespace. Label the pod to narrow it."
			}
			// Several policies may drop the same connection.
			if !slices.ContainsFunc(changes, func(other result.Change) bool { return other.Summary == change.Summary }) {
				changes = append(changes, change)
			}
		}
	}
	return changes, nil
}
