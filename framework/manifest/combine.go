package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Bundle is the objects of one source, and the namespace for those that name none.
type Bundle struct {
	Objects   []Object
	Namespace string
}

// Combine joins bundles into one list in which every object is in its namespace and appears once.
// A repeated object replaces the earlier one, as with kubectl apply, and a repeated Namespace adds its labels.
// Two different workloads of one name are an error, since one of them would go untested.
func Combine(bundles ...Bundle) ([]Object, error) {
	var all []Object
	for _, bundle := range bundles {
		all = append(all, bundle.Objects...)
	}
	var combined []Object
	index := map[string]int{}
	for _, bundle := range bundles {
		for _, object := range bundle.Objects {
			object = object.placed(bundle.Namespace, all)
			key := object.GroupKind().Group + "/" + object.ID()
			i, repeated := index[key]
			if !repeated || object.Body.GetName() == "" {
				index[key] = len(combined)
				combined = append(combined, object)
				continue
			}
			if err := object.supersede(combined[i]); err != nil {
				return nil, err
			}
			combined[i] = object
		}
	}
	return combined, nil
}

// Place returns the objects with metadata of their own. Those that need a namespace and name none get the given one.
func Place(objects []Object, namespace string) []Object {
	placed := make([]Object, len(objects))
	for i, object := range objects {
		placed[i] = object.placed(namespace, objects)
	}
	return placed
}

func (o Object) placed(namespace string, all []Object) Object {
	// Whatever changes an object below its metadata copies it first. A deep copy here would double the memory of a large input.
	fields := maps.Clone(o.Body.Object)
	fields["metadata"] = runtime.DeepCopyJSONValue(fields["metadata"])
	o.Body = &unstructured.Unstructured{Object: fields}
	if o.clusterScoped(all) {
		o.Body.SetNamespace("")
	} else {
		o.Placed = o.Placed || o.Body.GetNamespace() == ""
		o.Body.SetNamespace(cmp.Or(o.Body.GetNamespace(), namespace, "default"))
	}
	return o
}

func (o *Object) supersede(earlier Object) error {
	differs := !reflect.DeepEqual(o.Body.Object, earlier.Body.Object)
	o.Replaces = slices.Concat(o.Replaces, earlier.Replaces)
	if differs {
		o.Replaces = append(o.Replaces, earlier)
	}
	if o.Role() == Workload && differs {
		return fmt.Errorf("%s: %s is already defined, differently, at %s; remove or rename one", o.Origin, o.ID(), earlier.Origin)
	}
	if labels := earlier.Body.GetLabels(); o.Role() == Namespace && len(labels) > 0 {
		maps.Copy(labels, o.Body.GetLabels())
		o.Body.SetLabels(labels)
	}
	return nil
}
