package chart

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
)

var upgradePattern = regexp.MustCompile(`IsUpgrade|IsInstall|Revision`)

// mayDifferOnUpgrade reports whether the chart can tell an upgrade from an install. Values count too, since a template may render them.
func (r Release) mayDifferOnUpgrade() bool {
	loaded, err := r.Files.load()
	return err == nil && (mentionsUpgrades(loaded) || slices.ContainsFunc(r.GivenValues(), func(layer json.RawMessage) bool { return upgradePattern.Match(layer) }))
}

func mentionsUpgrades(loaded *helmchart.Chart) bool {
	return slices.ContainsFunc(loaded.Raw, func(file *common.File) bool { return upgradePattern.Match(file.Data) }) ||
		slices.ContainsFunc(loaded.Dependencies(), mentionsUpgrades)
}

// addedByUpgrade returns the objects of an upgrade that admission could judge differently from those of the install.
func addedByUpgrade(upgrade, install []manifest.Object) []manifest.Object {
	counts := map[string]int{}
	for _, object := range install {
		counts[object.File+admissionKey(object)]++
	}
	return slices.DeleteFunc(upgrade, func(object manifest.Object) bool {
		key := object.File + admissionKey(object)
		counts[key]--
		return counts[key] >= 0
	})
}

// IsLike reports whether two objects have the same ID, and admission would treat them alike.
func IsLike(one, other manifest.Object) bool {
	return one.ID() == other.ID() && admissionKey(one) == admissionKey(other)
}

// admissionKey is equal for objects that admission treats alike. It leaves out what is often random or holds the revision: names,
// annotations, and containers' commands, arguments and environment.
func admissionKey(object manifest.Object) string {
	key := fmt.Sprint(object.GroupKind(), object.Namespace(), Events(object))
	if object.Role() == manifest.Custom || object.GroupKind().String() == "PodTemplate" {
		spec, _ := json.Marshal([]any{object.Body.Object["spec"], object.Body.Object["template"]}) // it was read from JSON
		return key + string(spec)
	}
	if object.Role() != manifest.Workload {
		return key
	}
	template, err := object.Template()
	for container := range podspec.Containers(&template.Spec) {
		container.Env = nil
		container.Args = nil
		container.Command = nil
	}
	return fmt.Sprint(key, template.Spec.String(), err)
}
