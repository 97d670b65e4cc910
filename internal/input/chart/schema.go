package chart

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// HasOpenSchema reports whether some of the values go unchecked, because their schema refers to another file or an address.
func (f Files) HasOpenSchema() bool {
	loaded, err := f.load()
	return err == nil && dropOpenSchemas(loaded)
}

// dropOpenSchemas removes any schemas that refer to files or URLs, which Helm would fetch even offline, and reports whether it did.
func dropOpenSchemas(loaded *helmchart.Chart) (dropped bool) {
	var schema any
	// Helm itself reports a malformed schema.
	if json.Unmarshal(loaded.Schema, &schema) == nil && refersOutside(schema) {
		loaded.Schema = nil
		dropped = true
	}
	for _, dependency := range loaded.Dependencies() {
		dropped = dropOpenSchemas(dependency) || dropped
	}
	return dropped
}

// draftPattern matches the JSON Schema drafts, which the validator does not need to download.
var draftPattern = regexp.MustCompile(`^https?://json-schema\.org/(?:draft-0[467]/|draft/(?:2019-09|2020-12)/)?schema#?$`)

func refersOutside(schema any) bool {
	switch typed := schema.(type) {
	case []any:
		return slices.ContainsFunc(typed, refersOutside)
	case map[string]any:
		for key, value := range typed {
			target, isText := value.(string)
			isReference := isText && slices.Contains([]string{"$ref", "$dynamicRef", "$recursiveRef", "$schema"}, key)
			if isReference && !strings.HasPrefix(target, "#") && !draftPattern.MatchString(target) || refersOutside(value) {
				return true
			}
		}
	}
	return false
}
