package scenariofile

import (
	"errors"
	"regexp"
	"strconv"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// readDuration returns 0 for a key that is left out.
func readDuration(text yamlfile.String) (time.Duration, error) {
	duration, err := time.ParseDuration(text.Value)
	if text.IsSet() && (err != nil || duration <= 0) {
		return 0, text.Errorf("%q is not a time; write it like 30s", text.Value)
	}
	return duration, nil
}

func readNumber(text yamlfile.String, fallback, least, most int) (int, error) {
	if !text.IsSet() {
		return fallback, nil
	}
	number, err := strconv.Atoi(text.Value)
	if err != nil || number < least || number > most {
		return 0, text.Errorf("%q is not a number from %d to %d", text.Value, least, most)
	}
	return number, nil
}

func readRef(text yamlfile.String, owner yamlfile.Position) (manifest.Ref, error) {
	if !text.IsSet() {
		return manifest.Ref{}, owner.Errorf("this needs an object, such as object: app/Deployment/web")
	}
	ref, err := manifest.ParseRef(text.Value)
	return ref, text.Wrap(err)
}

// eachEntry calls read for each key of a mapping. It skips null values, with which a case removes an inherited key.
func eachEntry(mapping yamlfile.Node, name, example string, read func(yamlfile.Field) error) error {
	if mapping.IsSet() && mapping.Kind != yamlfile.Mapping {
		return mapping.Errorf("%s must be a mapping, such as %s", name, example)
	}
	var faults []error
	for _, field := range mapping.Fields {
		if field.Value.IsSet() {
			faults = append(faults, read(field))
		}
	}
	return errors.Join(faults...)
}

func checkPattern(text yamlfile.String, pattern *regexp.Regexp, what, example string) error {
	if text.IsSet() && !pattern.MatchString(text.Value) {
		return text.Errorf("%q is not %s; write it like %s", text.Value, what, example)
	}
	return nil
}

// checkNotBlank refuses a key, at any depth, that is null or "", as a template with an unset variable writes. Treating the key as absent
// would check less than the file seems to. Unlike CheckFilled, it allows an empty list.
func checkNotBlank(node yamlfile.Node) error {
	var faults []error
	for _, field := range node.Fields {
		// A blank violations key is fine: it expects that there are none.
		if field.Value.IsBlank() && field.Key != "violations" {
			faults = append(faults, field.CheckFilled())
		}
		for _, item := range append([]yamlfile.Node{field.Value}, field.Value.Items...) {
			faults = append(faults, checkNotBlank(item))
		}
	}
	return errors.Join(faults...)
}
