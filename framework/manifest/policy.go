package manifest

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// IsValidatingPolicy reports whether the object is a ValidatingAdmissionPolicy or a binding of one.
func (o Object) IsValidatingPolicy() bool {
	kind := o.GroupKind()
	return kind.Group == admissionv1.GroupName && strings.HasPrefix(kind.Kind, "ValidatingAdmissionPolicy")
}

// Binds reports whether the object is a binding of that ValidatingAdmissionPolicy.
func (o Object) Binds(policy Object) bool {
	return o.IsValidatingPolicy() && policy.IsValidatingPolicy() && policy.Role() != Policy && o.Text("spec", "policyName") == policy.Body.GetName()
}

// IsPaired reports whether a policy has a binding among the objects, or a binding its policy.
func (o Object) IsPaired(among []Object) bool {
	return slices.ContainsFunc(among, func(other Object) bool { return o.Binds(other) || other.Binds(o) })
}

// IsParameter reports whether one of the bindings among the objects hands this object to its policy.
func (o Object) IsParameter(among []Object) bool {
	for _, policy := range among {
		if policy.Text("spec", "paramKind", "kind") == o.Body.GetKind() &&
			slices.ContainsFunc(among, func(binding Object) bool { return binding.Binds(policy) && binding.refersTo(o) }) {
			return true
		}
	}
	return false
}

// HasParameter reports whether a binding finds a parameter among the objects, which must have its policy too.
func (o Object) HasParameter(among []Object) bool {
	pair := append(slices.DeleteFunc(slices.Clone(among), func(policy Object) bool { return !o.Binds(policy) }), o)
	return slices.ContainsFunc(among, func(other Object) bool { return other.IsParameter(pair) })
}

func (o Object) refersTo(parameter Object) bool {
	var binding admissionv1.ValidatingAdmissionPolicyBinding
	// The server refuses one that does not convert.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Body.Object, &binding) != nil || binding.Spec.ParamRef == nil {
		return false
	}
	ref, namespace := binding.Spec.ParamRef, parameter.Body.GetNamespace()
	selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
	return cmp.Or(ref.Namespace, namespace) == namespace &&
		(ref.Name == parameter.Body.GetName() || err == nil && selector.Matches(labels.Set(parameter.Body.GetLabels())))
}
