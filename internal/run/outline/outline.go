// Package outline reduces objects to their structure and the fields that a verdict can depend on.
// No search can recognize a password in an argument or an annotation, so it lists what to keep and hides everything else.
package outline

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
)

// zone says which values an outline keeps in one part of an object.
type zone int

const (
	// builtIn keeps numbers, switches and the fields that name something.
	builtIn zone = iota
	// custom keeps only switches, since any field of an unknown kind may hold anything.
	custom
	// marks is for labels and annotations. It keeps those that admission reads.
	marks
	// security keeps the fields of a pod's security context, which a custom kind may have more than.
	security
	none
	whole
)

// walk makes an outline, and collects the values that it kept and left out.
type walk struct {
	kept, leftOut []string
}

// Of returns a copy of an object with a mark in the place of each value that is left out.
func Of(object manifest.Object) manifest.Object {
	object.Body = &unstructured.Unstructured{Object: new(walk).object(object)}
	return object
}

func (w *walk) object(object manifest.Object) map[string]any {
	body := builtIn
	switch kind := object.GroupKind(); {
	case account.IsPolicy(object) && object.Role() != manifest.Callout, kind.Group == "rbac.authorization.k8s.io", product.IsTemplate(object),
		slices.Contains([]string{"PodSecurityPolicy.policy", "SecurityContextConstraints.security.openshift.io", "ResourceQuota", "LimitRange"}, kind.String()):
		body = whole
	case kind.String() == "Secret", kind.String() == "ConfigMap":
		body = none
	case object.Role() == manifest.Custom:
		body = custom
	}
	outlined := map[string]any{}
	for key, value := range object.Body.Object {
		switch _, isText := value.(string); {
		case isText && (key == "apiVersion" || key == "kind" || key == "type" && object.Body.GetKind() == "Secret"):
			outlined[key] = w.value(whole, key, value)
		case key == "metadata":
			outlined[key] = w.value(builtIn, key, value)
		default:
			outlined[key] = w.value(body.below(key), key, value)
		}
	}
	return outlined
}

func (z zone) below(key string) zone {
	switch {
	case z == whole, z == none:
		return z
	case z == security && isSecurityText(key):
		return whole
	case z == security:
		return z
	case z == marks && IsMarkOfAdmission(key):
		return whole
	case z == marks:
		return none
	}
	switch key {
	case "securityContext", "hostPath":
		return security
	case "labels", "annotations":
		return marks
	case "data", "stringData", "binaryData", "value", "args", "command", "selector", "matchLabels", "nodeSelector", "options", "parameters", "volumeAttributes":
		return none
	case "containers", "initContainers", "ephemeralContainers":
		return builtIn
	case "limits", "requests":
		if z == builtIn {
			return whole
		}
	}
	return z
}

// IsMarkOfAdmission reports whether Pod Security, an SCC or Helm reads a label or an annotation.
func IsMarkOfAdmission(key string) bool {
	return slices.ContainsFunc([]string{
		"pod-security.kubernetes.io/", "security.openshift.io/", "openshift.io/sa.scc.", "openshift.io/required-scc", "helm.sh/hook",
		"container.apparmor.security.beta.kubernetes.io/", "seccomp.security.alpha.kubernetes.io/", "container.seccomp.security.alpha.kubernetes.io/",
	}, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func isSecurityText(key string) bool {
	return slices.Contains([]string{
		"capabilities", "seLinuxOptions", "seccompProfile", "appArmorProfile", "sysctls", "procMount", "runAsUserName",
		"fsGroupChangePolicy", "seLinuxChangePolicy", "supplementalGroupsPolicy", "path", "type",
	}, key)
}

func isName(key string) bool {
	return slices.Contains([]string{
		"apiVersion", "kind", "name", "generateName", "namespace", "image", "imagePullPolicy", "restartPolicy", "protocol", "type",
		"serviceAccountName", "serviceAccount", "priorityClassName", "runtimeClassName", "schedulerName", "nodeName", "dnsPolicy",
		"mountPath", "mountPropagation", "secretName", "claimName", "storageClassName", "driver", "medium", "failurePolicy", "group", "scope", "plural",
		"port", "targetPort", "scheme", "sessionAffinity", "pathType", "operator", "effect", "accessModes", "concurrencyPolicy", "schedule", "policyTypes",
	}, key)
}

func (w *walk) value(in zone, key string, value any) any {
	switch typed := value.(type) {
	case map[string]any:
		outlined := make(map[string]any, len(typed))
		for key, entry := range typed {
			outlined[key] = w.value(in.below(key), key, entry)
		}
		return outlined
	case []any:
		outlined := make([]any, len(typed))
		for i, item := range typed {
			outlined[i] = w.value(in, key, item)
		}
		// Messages of the runtime and of SELinux have the program's name, and it must stay readable there.
		if key == "command" && len(typed) > 0 {
			if program, _ := typed[0].(string); !strings.ContainsAny(program, " =") {
				w.kept = append(w.kept, program)
			}
		}
		return outlined
	case string:
		if in == whole || in == builtIn && isName(key) || typed == "" {
			w.kept = append(w.kept, typed)
			return value
		}
		w.leftOut = append(w.leftOut, typed)
	case int64, float64:
		if in == whole || in == builtIn || in == security {
			w.kept = append(w.kept, numberText(value))
			return value
		}
		w.leftOut = append(w.leftOut, numberText(value))
	default:
		return value
	}
	return secret.Mark
}

func numberText(number any) string {
	if integer, isInteger := number.(int64); isInteger {
		return strconv.FormatInt(integer, 10)
	}
	fraction, _ := number.(float64)
	return strconv.FormatFloat(fraction, 'f', -1, 64)
}
