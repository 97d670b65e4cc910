// Package kyverno knows Kyverno's kinds, what its policies apply to, and how to run its admission controller.
package kyverno

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/match"
)

// Engine is Kyverno.
type Engine struct{}

// Name returns the name to use in messages.
func (Engine) Name() string { return "Kyverno" }

// Reads is true of all of Kyverno's objects, including exceptions and reports.
func (Engine) Reads(object manifest.Object) bool {
	return strings.HasSuffix("."+object.GroupKind().Group, ".kyverno.io")
}

// IsPolicy is true of every kind that is not known to be something else, so that a mistyped kind does not go unnoticed.
func (Engine) IsPolicy(object manifest.Object) bool {
	return !otherKindPattern.MatchString(object.Body.GetKind()) && !strings.HasPrefix(object.GroupKind().Group, "cli.") && !strings.HasPrefix(object.GroupKind().Group, "chainsaw.")
}

var otherKindPattern = regexp.MustCompile(`(?:CleanupPolicy|DeletingPolicy|Report|Request|^PolicyException|^GlobalContextEntry)$`)

// Serves recognises the names that Kyverno gives its webhooks.
func (Engine) Serves(webhook string) bool {
	return strings.Contains(webhook, ".kyverno.svc")
}

type filter struct {
	Resources struct {
		Kinds []string `json:"kinds"`
	} `json:"resources"`
}

type rule struct {
	Match struct {
		filter
		Any []filter `json:"any"`
		All []filter `json:"all"`
	} `json:"match"`
	Generate *struct{} `json:"generate"`
}

// policy has either rules or, if it is written in CEL, matchConstraints.
type policy struct {
	Spec struct {
		Rules            []rule                      `json:"rules"`
		MatchConstraints *admissionv1.MatchResources `json:"matchConstraints"`
	} `json:"spec"`
}

// Applies compares only kinds and the policy's namespace. A policy that generates objects may make pods, so it always applies.
func (e Engine) Applies(object manifest.Object, request match.Request) bool {
	var read policy
	encoded, err := object.Body.MarshalJSON()
	kind := object.Body.GetKind()
	switch {
	case err != nil, json.Unmarshal(encoded, &read) != nil, strings.Contains(kind, "Generating"):
		return true
	case e.IsNamespaced(object) && object.Namespace() != request.Namespace:
		return false
	case len(read.Spec.Rules) == 0:
		return match.Constrains(read.Spec.MatchConstraints, request)
	default:
		return slices.ContainsFunc(read.Spec.Rules, func(one rule) bool { return one.Generate != nil || one.names(request.Kind.Kind) })
	}
}

func (r rule) names(kind string) bool {
	written := r.Match.Resources.Kinds
	for _, one := range slices.Concat(r.Match.Any, r.Match.All) {
		written = append(written, one.Resources.Kinds...)
	}
	// A kind may follow its group and version.
	return len(written) == 0 || slices.ContainsFunc(written, func(text string) bool {
		matches, err := path.Match(strings.ToLower(path.Base(text)), strings.ToLower(kind))
		return matches || err != nil
	})
}
