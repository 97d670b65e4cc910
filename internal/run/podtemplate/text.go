package podtemplate

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

var (
	kindPattern       = regexp.MustCompile(`\bkind["']?\s*:\s*["']?[A-Z{$]`)
	containersPattern = regexp.MustCompile(`\b(?:containers|initContainers)["']?\s*:\s*(?:[\[{#&*-]|\n)`)
	// Other things have steps too, such as a dashboard's thresholds.
	loosePattern = regexp.MustCompile(`(?s)\b(?:container|steps|sidecars)["']?\s*:\s*(?:[\[{#&*-]|\n).*\bimage["']?\s*:`)
)

// InText reports whether a text looks like the manifest of something that makes a pod. It need not be one that can be parsed.
func InText(text string) bool {
	return strings.Contains(text, "apiVersion") && kindPattern.MatchString(text) && (containersPattern.MatchString(text) || loosePattern.MatchString(text))
}

// InData looks for manifests among the values of a ConfigMap or a Secret.
func InData(object manifest.Object) (found Found) {
	for _, field := range []string{"data", "stringData", "binaryData"} {
		values, _ := object.Body.Object[field].(fields)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			text, _ := values[key].(string)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
				text = string(decoded)
			}
			if InText(text) {
				found.Unread = append(found.Unread, manifestInText(field+"."+key))
			}
		}
	}
	return found
}

func manifestInText(path string) string {
	return path + " is text with the manifest of a pod, and gauntlet cannot tell where that is created"
}
