package chart

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
)

// Events returns those for which an object is a hook.
func Events(object manifest.Object) (events []string) {
	annotation, isHook := object.Body.GetAnnotations()[helmrelease.HookAnnotation]
	if !isHook {
		return nil
	}
	for event := range strings.SplitSeq(annotation, ",") {
		events = append(events, strings.ToLower(strings.TrimSpace(event)))
	}
	return events
}

func isOfInstall(event string) bool {
	return event == "pre-install" || event == "post-install"
}

// isOfHelm2 is true of the events for which Helm now leaves the whole object out.
func isOfHelm2(event string) bool {
	return event == "crd-install" || event == "test-failure"
}

// IsInstalled reports whether helm install sends an object.
func IsInstalled(object manifest.Object) bool {
	events := Events(object)
	return len(events) == 0 || slices.ContainsFunc(events, isOfInstall) && !slices.ContainsFunc(events, isOfHelm2)
}

func hasLaterEvent(object manifest.Object) bool {
	return slices.ContainsFunc(Events(object), func(event string) bool { return !isOfInstall(event) })
}

// IsGrant reports whether an object is an account, or has a say in what one may use.
func IsGrant(object manifest.Object) bool {
	kind := object.GroupKind()
	return kind.Group == rbacv1.GroupName || slices.Contains([]string{"ServiceAccount", "PodSecurityPolicy.policy", "SecurityContextConstraints.security.openshift.io"}, kind.String())
}

type mistypedHook struct{ error }

// checkHooks refuses an event that Helm does not know, since Helm would leave the object out without a word.
func checkHooks(objects []manifest.Object) error {
	known := []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "pre-delete", "post-delete", "test", "test-success"}
	for _, object := range objects {
		for _, event := range Events(object) {
			if !slices.Contains(known, event) && !isOfHelm2(event) {
				return mistypedHook{fmt.Errorf("%s: Helm would leave out %s: %w", object.File, object.ID(), suggest.Unknown("hook", event, known))}
			}
		}
	}
	return nil
}

// IsMistypedHook tells a fault that no values can mend from one that some may.
func IsMistypedHook(err error) bool {
	_, is := errors.AsType[mistypedHook](err)
	return is
}

var upgradePattern = regexp.MustCompile(`IsUpgrade|IsInstall|Revision`)

// knowsOfUpgrades also looks in the values, which a template may render.
func (r Release) knowsOfUpgrades() bool {
	loaded, err := r.Files.Load()
	return err == nil && (mentionsUpgrades(loaded) || slices.ContainsFunc(r.GivenValues(), func(layer json.RawMessage) bool { return upgradePattern.Match(layer) }))
}

func mentionsUpgrades(loaded *helmchart.Chart) bool {
	return slices.ContainsFunc(loaded.Raw, func(file *common.File) bool { return upgradePattern.Match(file.Data) }) ||
		slices.ContainsFunc(loaded.Dependencies(), mentionsUpgrades)
}

// newIn returns the objects of an upgrade that an install does not have in any form that admission could tell from theirs.
func newIn(upgrade, install []manifest.Object) []manifest.Object {
	counts := map[string]int{}
	for _, object := range install {
		counts[object.File+likenessOf(object)]++
	}
	return slices.DeleteFunc(upgrade, func(object manifest.Object) bool {
		likeness := object.File + likenessOf(object)
		counts[likeness]--
		return counts[likeness] >= 0
	})
}

// IsLike reports whether two objects have one name, and admission could not tell them apart.
func IsLike(one, other manifest.Object) bool {
	return one.ID() == other.ID() && likenessOf(one) == likenessOf(other)
}

// likenessOf leaves out what is often random or has the revision in it: names, annotations, and what a container is told.
func likenessOf(object manifest.Object) string {
	likeness := fmt.Sprint(object.GroupKind(), object.Namespace(), Events(object))
	if object.Role() == manifest.Custom || object.GroupKind().String() == "PodTemplate" {
		spec, _ := json.Marshal([]any{object.Body.Object["spec"], object.Body.Object["template"]}) // it was read from JSON
		return likeness + string(spec)
	}
	if object.Role() != manifest.Workload {
		return likeness
	}
	template, err := object.Template()
	for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i := range containers {
			containers[i].Env = nil
			containers[i].Args = nil
			containers[i].Command = nil
		}
	}
	return fmt.Sprint(likeness, template.Spec.String(), err)
}
