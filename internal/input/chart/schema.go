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
	loaded, err := f.loadWhole()
	return err == nil && dropOpenSchemas(loaded)
}

// dropOpenSchemas keeps Helm from fetching what a schema refers to, as it would even offline. It reports whether there was such a schema.
func dropOpenSchemas(loaded *helmchart.Chart) (dropped bool) {
	var schema any
	// Helm reports one that is malformed.
	if json.Unmarshal(loaded.Schema, &schema) == nil && refersOutside(schema) {
		loaded.Schema = nil
		dropped = true
	}
	for _, dependency := range loaded.Dependencies() {
		dropped = dropOpenSchemas(dependency) || dropped
	}
	return dropped
}

// The validator has these built in.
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
