package vap

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// IsPolicyOrBinding reports whether the object is a ValidatingAdmissionPolicy or a binding of one.
func IsPolicyOrBinding(o manifest.Object) bool {
	kind := o.GroupKind()
	return kind.Group == admissionv1.GroupName && strings.HasPrefix(kind.Kind, Kind)
}

// Binds reports whether the object is a binding of that ValidatingAdmissionPolicy.
func Binds(o manifest.Object, policy manifest.Object) bool {
	return IsPolicyOrBinding(o) && IsPolicyOrBinding(policy) && policy.Role() != manifest.Policy && o.Text("spec", "policyName") == policy.Body.GetName()
}

// IsPaired reports whether a policy has a binding among the objects, or a binding its policy.
func IsPaired(o manifest.Object, among []manifest.Object) bool {
	return slices.ContainsFunc(among, func(other manifest.Object) bool { return Binds(o, other) || Binds(other, o) })
}

// IsParameter reports whether one of the bindings among the objects hands this object to its policy.
func IsParameter(o manifest.Object, among []manifest.Object) bool {
	for _, policy := range among {
		if policy.Text("spec", "paramKind", "kind") == o.Body.GetKind() &&
			slices.ContainsFunc(among, func(binding manifest.Object) bool { return Binds(binding, policy) && refersTo(binding, o) }) {
			return true
		}
	}
	return false
}

// HasParameter reports whether a binding finds a parameter among the objects, which must have its policy too.
func HasParameter(o manifest.Object, among []manifest.Object) bool {
	pair := append(slices.DeleteFunc(slices.Clone(among), func(policy manifest.Object) bool { return !Binds(o, policy) }), o)
	return slices.ContainsFunc(among, func(other manifest.Object) bool { return IsParameter(other, pair) })
}

func refersTo(o manifest.Object, parameter manifest.Object) bool {
	var binding admissionv1.ValidatingAdmissionPolicyBinding
	// The server refuses one that does not convert.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Body.Object, &binding) != nil || binding.Spec.ParamRef == nil {
		return false
	}
	ref := binding.Spec.ParamRef
	namespace := parameter.Body.GetNamespace()
	selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
	return cmp.Or(ref.Namespace, namespace) == namespace &&
		(ref.Name == parameter.Body.GetName() || err == nil && selector.Matches(labels.Set(parameter.Body.GetLabels())))
}

// Audible returns a binding that only audits as one that warns too. It returns any other object as it is.
func Audible(o manifest.Object) manifest.Object {
	path := []string{"spec", "validationActions"}
	if actions, _, _ := unstructured.NestedStringSlice(o.Body.Object, path...); slices.Equal(actions, []string{string(admissionv1.Audit)}) {
		o.Body = o.Body.DeepCopy()
		_ = unstructured.SetNestedStringSlice(o.Body.Object, append(actions, string(admissionv1.Warn)), path...) // the way there has just been read
	}
	return o
}
