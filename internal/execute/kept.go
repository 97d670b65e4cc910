package execute

import (
	"fmt"

	"github.com/gauntlet-e2e/gauntlet/internal/planner"
)

// checkKept keeps a case from passing on a cluster that is not the one that it asks for.
func (e *Execution) checkKept(planned planner.Plan) error {
	for _, group := range planned.Groups {
		if e.Kept.Name != "" && group.Name != e.Kept.Group {
			return fmt.Errorf("%s is for another cluster (%s, with its exemptions and settings) than %s (%s); give gauntlet up the same flags or the same case",
				group.Cases[0].ID(), group.Title(), e.Kept.Name, e.Kept.Title)
		}
	}
	return nil
}
