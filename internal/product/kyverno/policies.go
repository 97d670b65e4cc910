package kyverno

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/product/launch"
	wording "github.com/gauntlet-e2e/gauntlet/internal/rules/kyverno"
)

// IsInput is true of the policies that act on admission, and of what they read.
func (e Engine) IsInput(object manifest.Object) bool {
	return e.IsPolicy(object) || slices.Contains([]string{"PolicyException", "GlobalContextEntry"}, object.Body.GetKind())
}

// IsNamespaced is true of exceptions, and of the policies that hold in one namespace.
func (Engine) IsNamespaced(object manifest.Object) bool {
	kind := object.Body.GetKind()
	return slices.Contains([]string{"Policy", "PolicyException", "CleanupPolicy"}, kind) || strings.HasPrefix(kind, "Namespaced")
}

// Kinds are the same whatever the objects.
func (Engine) Kinds([]manifest.Object) (kinds []schema.GroupVersionKind) {
	for _, version := range []string{"v1", "v2", "v2beta1"} {
		for _, kind := range []string{"ClusterPolicy", "Policy", "PolicyException"} {
			kinds = append(kinds, schema.GroupVersionKind{Group: "kyverno.io", Version: version, Kind: kind})
		}
	}
	for _, version := range []string{"v1", "v1beta1", "v1alpha1"} {
		for _, kind := range []string{"ValidatingPolicy", "MutatingPolicy", "GeneratingPolicy", "ImageValidatingPolicy"} {
			kinds = append(kinds, schema.GroupVersionKind{Group: "policies.kyverno.io", Version: version, Kind: kind})
		}
	}
	return kinds
}

// hasRules reports whether a policy is of the kinds that have rules, and not of those in CEL.
func hasRules(object manifest.Object) bool {
	return object.GroupKind().Group == "kyverno.io" && slices.Contains([]string{"ClusterPolicy", "Policy"}, object.Body.GetKind())
}

var (
	// These patterns are for a policy's spec in JSON.
	networkPattern    = regexp.MustCompile(`"(verifyImages|imageRegistry)":|"(service)":\{[^{}]*(?:\{[^{}]*\}[^{}]*)*"url":|\b(http\s*\.\s*(?:[Gg]et|[Pp]ost|[Cc]lient)|image\s*\.\s*[Gg]etMetadata)\s*\(`)
	backgroundPattern = regexp.MustCompile(`"generate":\{|"targets":\[|"mutateExisting":\{"enabled":true`)
)

// CannotRun names a call to the network, or work that only Kyverno's other controllers do.
func (e Engine) CannotRun(object manifest.Object, among []manifest.Object) string {
	encoded, _ := json.Marshal(object.Body.Object["spec"]) // it was read from JSON
	spec := strings.ReplaceAll(string(encoded), `\n`, "\n")
	kind := object.Body.GetKind()
	mode := object.Text("spec", "evaluation", "mode")
	switch call := networkPattern.FindStringSubmatch(spec); {
	case call != nil:
		return "it needs the network, for " + strings.Join(call[1:], "")
	case strings.Contains(kind, "ImageValidating"):
		return "it needs the network, to verify images"
	case strings.Contains(kind, "Generating"), backgroundPattern.MatchString(spec):
		return "it creates or changes objects in the background, and only Kyverno's admission controller runs here"
	case mode != "" && mode != "Kubernetes":
		return "it is for the mode " + mode + ", and not for admission"
	}
	for _, entry := range among {
		if entry.Body.GetKind() == "GlobalContextEntry" && e.IsPolicy(object) && strings.Contains(spec, entry.Body.GetName()) {
			if why := e.CannotRun(entry, nil); why != "" {
				return why
			}
		}
	}
	return ""
}

var lookupPattern = regexp.MustCompile(`"(?:apiCall|globalReference|kubernetesResource)":|\b(?:resource\.(?:Get|List)|globalContext\.Get) *\(`)

// ReadsCluster is true of a policy that calls the API server, or reads what Kyverno has cached from it.
func (Engine) ReadsCluster(object manifest.Object) bool {
	spec, _ := json.Marshal(object.Body.Object["spec"]) // it was read from JSON
	return lookupPattern.Match(spec)
}

// Audible makes a policy warn of what it would only report. One that only scans in the background is applied on admission, and warns.
func (Engine) Audible(object manifest.Object) manifest.Object {
	object.Body = object.Body.DeepCopy()
	spec, hasSpec := object.Body.Object["spec"].(map[string]any)
	switch {
	case !hasSpec:
	case hasRules(object):
		warnOfRules(spec)
	case strings.HasSuffix(object.Body.GetKind(), "ValidatingPolicy"):
		actions, _, _ := unstructured.NestedStringSlice(spec, "validationActions")
		isOn, isSet, _ := unstructured.NestedBool(spec, "evaluation", "admission", "enabled")
		if isSet && !isOn || slices.Equal(actions, []string{string(admissionv1.Audit)}) {
			unstructured.RemoveNestedField(spec, "evaluation", "admission")
			spec["validationActions"] = []any{string(admissionv1.Warn)}
		}
	}
	return object
}

func warnOfRules(spec map[string]any) {
	spec["emitWarning"] = true
	if spec["admission"] != false {
		return
	}
	for _, key := range []string{"admission", "validationFailureAction", "validationFailureActionOverrides"} {
		delete(spec, key)
	}
	rules, _ := spec["rules"].([]any)
	for _, rule := range rules {
		fields, _ := rule.(map[string]any)
		unstructured.RemoveNestedField(fields, "validate", "failureAction")
		unstructured.RemoveNestedField(fields, "validate", "failureActionOverrides")
	}
}

// Loaded reads whether Kyverno has registered a policy with the API server. Kyverno refuses to store one that does not compile.
func (e Engine) Loaded(stored manifest.Object) error {
	type conditions struct {
		Conditions []metav1.Condition `json:"conditions"`
	}
	read, err := manifest.Decode[struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
			InCEL      conditions         `json:"conditionStatus"`
		} `json:"status"`
	}](stored)
	if err != nil || !e.IsPolicy(stored) ||
		meta.IsStatusConditionTrue(read.Status.Conditions, "Ready") || meta.IsStatusConditionTrue(read.Status.InCEL.Conditions, "WebhookConfigured") {
		return err
	}
	return errors.New("it is not ready")
}

//go:embed fences.yaml.tmpl
var fencesTemplate string

// Fences returns one for each kind, since each has a controller of its own. The kinds differ in length, which tells their names apart.
func (e Engine) Fences(name string, policies []manifest.Object) ([]manifest.Object, error) {
	var kinds []string
	for _, policy := range policies {
		if e.IsPolicy(policy) {
			kinds = sorted.Set(kinds, []string{policy.Body.GetKind()})
		}
	}
	if len(kinds) == 0 {
		return nil, nil
	}
	return manifest.Render("Kyverno's fences", fencesTemplate, struct {
		Name, Label string
		Kinds       []string
	}{name, launch.FenceLabel, kinds})
}

// Findings returns a violation for each rule that the text names.
func (Engine) Findings(text string) []violation.Violation {
	return wording.Findings(text)
}

// WarningPaths returns the path of each policy with rules that this webhook serves. Asked alone, a policy that does not refuse warns.
func (Engine) WarningPaths(webhookPath string, policies []manifest.Object) (paths []string) {
	for _, policy := range policies {
		failurePolicy := cmp.Or(policy.Text("spec", "webhookConfiguration", "failurePolicy"), policy.Text("spec", "failurePolicy"), "Fail")
		conditions, _, _ := unstructured.NestedSlice(policy.Body.Object, "spec", "webhookConfiguration", "matchConditions")
		// A policy with conditions has a webhook of its own.
		if hasRules(policy) && webhookPath == "/validate/"+strings.ToLower(failurePolicy) && len(conditions) == 0 {
			paths = append(paths, path.Join(webhookPath, "finegrained", policy.Body.GetNamespace(), policy.Body.GetName()))
		}
	}
	return paths
}

var autogenPattern = regexp.MustCompile(`/autogen-(?:cronjob-)?`)

// SameRule sees through the prefix of the rules that Kyverno generates for workloads.
func (Engine) SameRule(one, other string) bool {
	return autogenPattern.ReplaceAllString(one, "/") == autogenPattern.ReplaceAllString(other, "/")
}
