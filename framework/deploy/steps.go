package deploy

import (
	"k8s.io/apimachinery/pkg/types"
)

// BeginStep starts the next step of a case.
func (d *Deployment) BeginStep() {
	d.stepStart = len(d.applied)
}

func (d *Deployment) record(applied ...Applied) {
	d.applied = append(d.applied, applied...)
}

// Current returns the latest answer for every object that still exists, and this step's refusals.
// Only this step's answers have their warnings.
func (d *Deployment) Current() []Applied {
	var current []Applied
	indexes := map[types.UID]int{}
	for i, applied := range d.applied {
		if applied.Earlier = i < d.stepStart; applied.Earlier {
			applied.Warnings = nil
		}
		if applied.Stored.Body == nil {
			if !applied.Earlier {
				current = append(current, applied)
			}
			continue
		}
		uid := applied.Stored.Body.GetUID()
		if index, known := indexes[uid]; known {
			applied.Earlier = current[index].Earlier
			current[index] = applied
		} else if !d.deleted[uid] {
			indexes[uid], current = len(current), append(current, applied)
		}
	}
	return current
}

// Superseded reports whether a step deleted the object, which a watch may not yet have shown, or made it an old pod.
func (d *Deployment) Superseded(uid types.UID) bool {
	return d.deleted[uid] || d.outdated[uid]
}
