package observe

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// Scope is where the workloads are looked for that an operator or a webhook adds to a case.
type Scope struct {
	// Namespaces are the case's own. Everywhere is for a case that has the cluster to itself.
	Namespaces []string
	Everywhere bool
	// Named are workloads that count wherever they are.
	Named []string
	// IsOthers, if set, reports whether what is added to a namespace is not the case's. Named workloads count there too.
	IsOthers func(namespace string) bool

	// before has the workloads from before the case, and earlier those from before the step.
	before, earlier map[types.UID]bool
}

// NewScope notes the workloads that exist before a case begins, which are never its own.
func (w *Watcher) NewScope() Scope {
	return Scope{before: w.existing()}
}

// Only returns a scope with just these workloads.
func (s Scope) Only(workloads []string) Scope {
	return Scope{Named: workloads, before: s.before, earlier: s.earlier}
}

// BeginStep notes the workloads that exist before a step, which are not what an operator makes of it.
func (w *Watcher) BeginStep(scope *Scope) {
	scope.earlier = w.existing()
}

func (w *Watcher) existing() map[types.UID]bool {
	uids := map[types.UID]bool{}
	for _, workload := range w.all() {
		uids[workload.GetUID()] = true
	}
	return uids
}

func (w *Watcher) all() []metav1.Object {
	var all []metav1.Object
	for _, indexer := range w.workloads {
		for _, item := range indexer.List() {
			if workload, ok := item.(metav1.Object); ok {
				all = append(all, workload)
			}
		}
	}
	return all
}

// added returns the workloads in the scope that are new, and that no other workload has made.
func (w *Watcher) added(scope Scope) []metav1.Object {
	if !scope.Everywhere && len(scope.Namespaces)+len(scope.Named) == 0 {
		return nil
	}
	return slices.DeleteFunc(w.all(), func(workload metav1.Object) bool {
		namespace := workload.GetNamespace()
		// The controls have namespaces of their own.
		inScope := slices.Contains(scope.Namespaces, namespace) || scope.Everywhere && !strings.HasPrefix(namespace, kube.ControlPrefix)
		inScope = inScope && (scope.IsOthers == nil || !scope.IsOthers(namespace))
		inScope = inScope || slices.Contains(scope.Named, topOwnerID(workload))
		return !inScope || scope.before[workload.GetUID()] || workload.GetDeletionTimestamp() != nil || w.hasBuiltInOwner(workload)
	})
}

func (w *Watcher) hasBuiltInOwner(workload metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(workload)
	if owner == nil {
		return false
	}
	_, isWorkload := w.workloads[owner.Kind]
	// A Node owns the mirrors of its static pods.
	return (isWorkload || owner.Kind == "Node") && !strings.Contains(owner.APIVersion, ".")
}

// topOwnerID names an added workload after the custom resource that it was made for, if there is one.
func topOwnerID(workload metav1.Object) string {
	kind := kindOf(workload)
	name := workload.GetName()
	if owner := metav1.GetControllerOfNoCopy(workload); owner != nil {
		kind = owner.Kind
		name = owner.Name
	}
	return workload.GetNamespace() + "/" + kind + "/" + name
}

// objectOf converts a watched workload to a manifest.Object, which has no body if that fails.
func objectOf(workload metav1.Object) manifest.Object {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(workload)
	typed, isObject := workload.(runtime.Object)
	if err != nil || !isObject {
		return manifest.Object{}
	}
	body := &unstructured.Unstructured{Object: fields}
	if kinds, _, err := scheme.Scheme.ObjectKinds(typed); err == nil {
		body.SetGroupVersionKind(kinds[0])
	}
	return manifest.Object{Body: body}
}
