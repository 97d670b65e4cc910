package gatekeeper

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/product/launch"
	wording "github.com/gauntlet-e2e/gauntlet/internal/rules/gatekeeper"
)

// IsInput is false for Gatekeeper's statuses, and for the suites of its test tool, gator.
func (Engine) IsInput(object manifest.Object) bool {
	return !slices.Contains([]string{"status.gatekeeper.sh", "test.gatekeeper.sh"}, object.GroupKind().Group)
}

// IsNamespaced is true only of Gatekeeper's settings.
func (Engine) IsNamespaced(object manifest.Object) bool {
	return slices.Contains([]string{"config.gatekeeper.sh", "connection.gatekeeper.sh"}, object.GroupKind().Group)
}

// Kinds includes the kind that each template defines.
func (e Engine) Kinds(objects []manifest.Object) []schema.GroupVersionKind {
	kinds := []schema.GroupVersionKind{{Group: "config.gatekeeper.sh", Version: "v1alpha1", Kind: "Config"}}
	for _, version := range []string{"v1", "v1beta1", "v1alpha1"} {
		kinds = append(kinds, schema.GroupVersionKind{Group: templatesGroup, Version: version, Kind: "ConstraintTemplate"})
		for _, kind := range []string{"Assign", "AssignMetadata", "AssignImage", "ModifySet"} {
			kinds = append(kinds, schema.GroupVersionKind{Group: mutationsGroup, Version: version, Kind: kind})
		}
	}
	for _, object := range objects {
		if e.IsTemplate(object) {
			kinds = append(kinds, schema.GroupVersionKind{Group: constraintsGroup, Version: "v1beta1", Kind: definedKind(object)})
		}
	}
	return kinds
}

func definedKind(template manifest.Object) string {
	return template.Text("spec", "crd", "spec", "names", "kind")
}

func isSyncSetting(object manifest.Object) bool {
	return slices.Contains([]string{"Config.config.gatekeeper.sh", "SyncSet.syncset.gatekeeper.sh"}, object.GroupKind().String())
}

var networkPattern = regexp.MustCompile(`\b(http\.send|net\.lookup_ip_addr|external_data) *\(|"(externalData)":`)

// CannotRun names a call to the network, or what a constraint lacks.
func (e Engine) CannotRun(object manifest.Object, among []manifest.Object) string {
	switch object.GroupKind().Group {
	case constraintsGroup:
		index := slices.IndexFunc(among, func(other manifest.Object) bool {
			return e.IsTemplate(other) && definedKind(other) == object.Body.GetKind()
		})
		if index < 0 {
			return "no ConstraintTemplate defines its kind"
		}
		return e.CannotRun(among[index], among)
	case templatesGroup, mutationsGroup:
		code, _ := json.Marshal(object.Body.Object["spec"]) // it was read from JSON
		if call := networkPattern.FindSubmatch(bytes.ReplaceAll(code, []byte(`\n`), []byte("\n"))); call != nil {
			return "it needs the network, for " + string(call[1]) + string(call[2])
		}
		if e.ReadsCluster(object) && !slices.ContainsFunc(among, isSyncSetting) {
			return "it reads data.inventory, which stays empty without Gatekeeper's Config or a SyncSet"
		}
	}
	return ""
}

// ReadsCluster is true of a template that reads Gatekeeper's copy of the cluster's objects.
func (Engine) ReadsCluster(object manifest.Object) bool {
	code, _ := json.Marshal(object.Body.Object["spec"]) // it was read from JSON
	return bytes.Contains(code, []byte("data.inventory"))
}

type scopedAction struct {
	Action            string `json:"action"`
	EnforcementPoints []struct {
		Name string `json:"name"`
	} `json:"enforcementPoints"`
}

func (a scopedAction) deniesAdmission() bool {
	for _, point := range a.EnforcementPoints {
		if a.Action == "deny" && slices.Contains([]string{"*", wording.Webhook, "vap.k8s.io"}, point.Name) {
			return true
		}
	}
	return false
}

// Audible turns dryrun into warn. A scoped constraint denies if the webhook or the API server would, and otherwise warns.
func (Engine) Audible(object manifest.Object) manifest.Object {
	read, err := manifest.Decode[struct {
		Spec struct {
			Action string         `json:"enforcementAction"`
			Scoped []scopedAction `json:"scopedEnforcementActions"`
		} `json:"spec"`
	}](object)
	isScoped := read.Spec.Action == "scoped" && len(read.Spec.Scoped) > 0
	if err != nil || object.GroupKind().Group != constraintsGroup || read.Spec.Action != "dryrun" && !isScoped {
		return object
	}
	action := "warn"
	if isScoped && slices.ContainsFunc(read.Spec.Scoped, scopedAction.deniesAdmission) {
		action = "deny"
	}
	object.Body = object.Body.DeepCopy()
	unstructured.RemoveNestedField(object.Body.Object, "spec", "scopedEnforcementActions")
	_ = unstructured.SetNestedField(object.Body.Object, action, "spec", "enforcementAction") // spec has just been read
	return object
}

// Loaded reads the status of a template, a constraint, a mutator or an expansion. Other objects have none to wait for.
func (e Engine) Loaded(stored manifest.Object) error {
	if !e.IsTemplate(stored) && !e.IsPolicy(stored) && stored.GroupKind().Group != "expansion.gatekeeper.sh" {
		return nil
	}
	read, err := manifest.Decode[struct {
		Status struct {
			ByPod []podStatus `json:"byPod"`
		} `json:"status"`
	}](stored)
	if err != nil {
		return err
	}
	for _, status := range read.Status.ByPod {
		switch {
		case status.ObservedGeneration < stored.Body.GetGeneration():
		case len(status.Errors) > 0:
			return launch.Broken(strings.TrimPrefix(status.Errors[0].Location+": "+status.Errors[0].Message, ": "))
		case status.Enforced || !e.IsPolicy(stored):
			return nil
		}
	}
	return errors.New("it has not been loaded")
}

//go:embed fence.yaml.tmpl
var fenceTemplate string

// Fences returns a mutator, which needs no template.
func (Engine) Fences(name string, _ []manifest.Object) ([]manifest.Object, error) {
	return manifest.Render("Gatekeeper's fence", fenceTemplate, struct{ Name, Label string }{name, launch.FenceLabel})
}

// Findings returns a violation for each constraint that the text names.
func (Engine) Findings(text string) []violation.Violation {
	return wording.Findings(text)
}

// WarningPaths is empty, since Gatekeeper sends its warnings with a denial too.
func (Engine) WarningPaths(string, []manifest.Object) []string {
	return nil
}

// SameRule compares the names of two constraints.
func (Engine) SameRule(one, other string) bool {
	return one == other
}
