package chart

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
)

// Events returns the Helm events for which an object is a hook, or nil if it is not a hook.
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

func isInstallEvent(event string) bool {
	return event == "pre-install" || event == "post-install"
}

// isHelm2Event reports whether only Helm 2 had the event. Helm now drops any object that names one.
func isHelm2Event(event string) bool {
	return event == "crd-install" || event == "test-failure"
}

// IsInstalled reports whether helm install sends an object.
func IsInstalled(object manifest.Object) bool {
	events := Events(object)
	return len(events) == 0 || slices.ContainsFunc(events, isInstallEvent) && !slices.ContainsFunc(events, isHelm2Event)
}

// IsTest reports whether helm test sends an object.
func IsTest(object manifest.Object) bool {
	return slices.ContainsFunc(Events(object), func(event string) bool { return event == "test" || event == "test-success" })
}

// IsGrant reports whether an object is a service account, or decides what one may do: RBAC, a PodSecurityPolicy or an SCC.
func IsGrant(object manifest.Object) bool {
	kind := object.GroupKind()
	return kind.Group == rbacv1.GroupName || slices.Contains([]string{"ServiceAccount", "PodSecurityPolicy.policy", "SecurityContextConstraints.security.openshift.io"}, kind.String())
}

type mistypedHook struct{ error }

// checkHooks refuses an event that Helm does not know, since Helm would silently drop the object.
func checkHooks(objects []manifest.Object) error {
	known := []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "pre-delete", "post-delete", "test", "test-success"}
	for _, object := range objects {
		for _, event := range Events(object) {
			if !slices.Contains(known, event) && !isHelm2Event(event) {
				return mistypedHook{fmt.Errorf("%s: Helm would leave out %s: %w", object.File, object.ID(), suggest.Unknown("hook", event, known))}
			}
		}
	}
	return nil
}

// IsMistypedHook reports whether the error is about an unknown hook event. Unlike other rendering errors, no values can fix it.
func IsMistypedHook(err error) bool {
	_, is := errors.AsType[mistypedHook](err)
	return is
}
