package deploy

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// BeginStep starts the next step of a case.
func (d *Deployment) BeginStep() {
	d.stepStart = len(d.applied)
}

func (d *Deployment) record(applied ...Applied) {
	d.applied = append(d.applied, applied...)
}

// Refuse records a refusal of something that was not sent as an object.
func (d *Deployment) Refuse(ref manifest.Ref, reason string) {
	named := &unstructured.Unstructured{}
	named.SetKind(ref.Kind)
	named.SetNamespace(ref.Namespace)
	named.SetName(ref.Name)
	d.record(Applied{Object: manifest.Object{Body: named, Origin: ref.String()}, Refusal: reason})
}

// Current returns the latest answer for every object that still exists, and this step's refusals.
// Only this step's answers have their warnings.
func (d *Deployment) Current() []Applied {
	var current []Applied
	indexes := map[types.UID]int{}
	for i, applied := range d.applied {
		applied.Earlier = i < d.stepStart
		if applied.Earlier {
			applied.Warnings = nil
			applied.IsUntouched = true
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
			indexes[uid] = len(current)
			current = append(current, applied)
		}
	}
	return current
}

// Superseded reports whether a step deleted the object, which a watch may not yet have shown, or made it an old pod.
func (d *Deployment) Superseded(uid types.UID) bool {
	return d.deleted[uid] || d.outdated[uid]
}

// CurrentAndReplaced adds to Current what this step has created, and then replaced or deleted, as Helm does with hooks.
func (d *Deployment) CurrentAndReplaced() []Applied {
	all := d.Current()
	for _, applied := range d.applied[d.stepStart:] {
		if !slices.ContainsFunc(all, func(other Applied) bool { return reflect.DeepEqual(other.Object.Body, applied.Object.Body) }) {
			all = append(all, applied)
		}
	}
	return all
}
