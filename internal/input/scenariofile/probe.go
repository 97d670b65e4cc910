package scenariofile

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

func (p probeSource) resolve(node yamlfile.Node) (*scenario.Probe, error) {
	if err := checkProbeKeys(node); err != nil {
		return nil, err
	}
	probe := &scenario.Probe{Container: p.Container.Value, Exec: yamlfile.Values(p.Exec), Log: p.Log.Value, Field: p.Field.Value, Contains: p.Contains.Value}
	probe.Matches = p.Matches.Value
	if node.Get("equals").IsSet() {
		probe.Equals = new(strings.TrimSpace(p.Equals.Value))
	}
	var objectErr, exitErr, httpErr, fieldErr, timeoutErr error
	probe.Object, objectErr = readRef(p.Object, node.Position)
	probe.ExitCode, exitErr = readNumber(p.ExitCode, 0, 0, 255)
	if node.Get("http").IsSet() {
		probe.HTTP, httpErr = p.HTTP.resolve(probe.Object)
	}
	if p.Field.IsSet() {
		if !strings.Contains(probe.Field, "{") {
			probe.Field = "{." + strings.TrimPrefix(probe.Field, ".") + "}"
		}
		if err := jsonpath.New("").Parse(probe.Field); err != nil {
			fieldErr = p.Field.Errorf("not a JSONPath (%w); write it like .status.phase", err)
		} else if selectsTooMuch(probe.Field) {
			fieldErr = p.Field.Errorf("what this JSONPath can select %w; use fewer of .. and of lists such as [0,1]", limit.ErrExceeded)
		}
	}
	probe.Timeout, timeoutErr = readDuration(p.Timeout)
	return probe, errors.Join(objectErr, exitErr, httpErr, fieldErr, timeoutErr, checkMatches(p.Matches))
}

func checkMatches(text yamlfile.String) error {
	if _, err := regexp.Compile(text.Value); err != nil {
		return text.Errorf("%w; put a backslash before a character that is meant as it is", err)
	}
	return nil
}

// checkProbeKeys refuses a key that this kind of probe would ignore, since the user would believe that it is checked.
func checkProbeKeys(node yamlfile.Node) error {
	keysOf := map[string][]string{
		"exec":  {"container", "exitCode", "equals", "contains"},
		"http":  {"equals", "contains"},
		"log":   {"container"},
		"field": {"equals", "contains"},
	}
	index := slices.IndexFunc(node.Fields, func(field yamlfile.Field) bool { return keysOf[field.Key] != nil })
	if index < 0 {
		return node.Errorf("a probe needs one of exec, http, log and field")
	}
	kind := node.Fields[index]
	for _, field := range node.Without("object", "timeout", "matches", kind.Key).Fields {
		if !slices.Contains(keysOf[kind.Key], field.Key) {
			return field.Errorf("%s does not go with %s; remove it, or make it a probe of its own", field.Key, kind.Key)
		}
	}
	switch {
	case kind.Value.Kind == yamlfile.List && len(kind.Value.Items) == 0:
		return kind.Errorf("%s is empty; fill it in", kind.Key)
	case kind.Key == "field" && !node.Get("equals").IsSet() && !node.Get("contains").IsSet() && !node.Get("matches").IsSet():
		return kind.Errorf("this probe could not fail; add equals, contains or matches")
	case kind.Key == "log" && kind.Value.Kind == yamlfile.Scalar && node.Get("matches").IsSet():
		return checkNotBlank(node.Without("log"))
	case node.Get("equals").Kind == yamlfile.Scalar:
		return checkNotBlank(node.Without("equals"))
	default:
		return checkNotBlank(node)
	}
}

func (h httpSource) resolve(object manifest.Ref) (*scenario.HTTPProbe, error) {
	probe := &scenario.HTTPProbe{Scheme: cmp.Or(h.Scheme.Value, "http"), Path: cmp.Or(h.Path.Value, "/")}
	if schemes := []string{"http", "https"}; !slices.Contains(schemes, probe.Scheme) {
		return nil, h.Scheme.Wrap(suggest.Unknown("scheme", probe.Scheme, schemes))
	}
	if !h.Port.IsSet() {
		return nil, h.Position.Errorf("http needs the pod's port, or the Service's")
	}
	if object.Kind == "Service" {
		probe.From = cmp.Or(h.From.Value, object.Namespace)
		if err := manifest.ValidateNamespace(probe.From); err != nil {
			return nil, cmp.Or(h.From.Position, h.Position).Wrap(err)
		}
	} else if h.From.IsSet() {
		return nil, h.From.Errorf("from is for a request through a Service; name the Service as the probe's object")
	}
	var portErr, statusErr error
	probe.Port, portErr = readNumber(h.Port, 0, 1, 65535)
	probe.Status, statusErr = readNumber(h.Status, http.StatusOK, 100, 599)
	return probe, errors.Join(portErr, statusErr)
}

var unionPattern = regexp.MustCompile(`\[[^\[\]]*\]`)

// selectsTooMuch reports whether a JSONPath can select the same fields so often that the answer would fill the memory.
func selectsTooMuch(path string) bool {
	const mostDescents, mostRepeats = 2, 64
	repeats := 1
	for _, union := range unionPattern.FindAllString(path, -1) {
		repeats = min(repeats*(strings.Count(union, ",")+1), mostRepeats+1)
	}
	return repeats > mostRepeats || strings.Count(path, "..") > mostDescents
}
