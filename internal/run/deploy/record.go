package deploy

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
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

// Superseded reports whether a step has deleted the object, or changed the template that the pod came from. A watch may not show that yet.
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

// Refused returns an error that names every object that the server refused in this step, or nil.
func (d *Deployment) Refused() error {
	var faults []error
	for _, applied := range d.applied[d.stepStart:] {
		if applied.Refusal != "" {
			faults = append(faults, fmt.Errorf("%s: %s", applied.Object.ID(), applied.Refusal))
		}
	}
	return errors.Join(faults...)
}

// Applied returns the objects sent so far, in order.
func (d *Deployment) Applied() []Applied {
	return d.applied
}

// NotChecked returns the objects whose effect this cluster cannot show.
func (d *Deployment) NotChecked() []result.NotChecked {
	notChecked := slices.Concat(d.notChecked, d.unpairedPolicies())
	for _, applied := range d.applied {
		notChecked = append(notChecked, applied.dropped()...)
	}
	slices.SortStableFunc(notChecked, func(a, b result.NotChecked) int { return strings.Compare(a.Object, b.Object) })
	return notChecked
}

// dropped names the fields of a workload that the server has not stored.
func (a Applied) dropped() []result.NotChecked {
	if a.Object.Role() != manifest.Workload || a.Stored.Body == nil {
		return nil
	}
	dropped := droppedFields("spec", a.Object.Body.Object["spec"], a.Stored.Body.Object["spec"])
	if len(dropped) == 0 {
		return nil
	}
	return []result.NotChecked{{Object: a.Object.ID(), Reason: "the server dropped " + strings.Join(dropped, ", ") + ", which it does not know or has switched off"}}
}

// droppedFields returns the paths of the values that were sent and not stored. A server silently drops the fields of a disabled feature
// and, before 1.25, misspelt ones.
func droppedFields(path string, sent, stored any) []string {
	var dropped []string
	switch typed := sent.(type) {
	case map[string]any:
		kept, _ := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			dropped = append(dropped, droppedFields(path+"."+key, typed[key], kept[key])...)
		}
	case []any:
		kept, _ := stored.([]any)
		if len(kept) < len(typed) {
			return []string{path}
		}
		for i := range typed {
			dropped = append(dropped, droppedFields(fmt.Sprintf("%s[%d]", path, i), typed[i], kept[i])...)
		}
	default:
		// The server leaves out a zero value that it knows, too.
		if stored == nil && sent != nil && !reflect.ValueOf(sent).IsZero() {
			return []string{path}
		}
	}
	return dropped
}

// MarkIrreversible says why clean-up cannot restore the cluster.
func (d *Deployment) MarkIrreversible(why string) {
	d.irreversible = why
}
