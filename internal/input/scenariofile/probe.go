package scenariofile

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/util/jsonpath"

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
	if node.Get("equals").IsSet() {
		probe.Equals = new(strings.TrimSpace(p.Equals.Value))
	}
	faults := make([]error, 3)
	probe.Object, faults[0] = readRef(p.Object, node.Position)
	probe.ExitCode, faults[1] = readNumber(p.ExitCode, 0, 0, 255)
	if node.Get("http").IsSet() {
		probe.HTTP, faults[2] = p.HTTP.resolve()
	}
	if p.Field.IsSet() {
		if !strings.Contains(probe.Field, "{") {
			probe.Field = "{." + strings.TrimPrefix(probe.Field, ".") + "}"
		}
		if err := jsonpath.New("").Parse(probe.Field); err != nil {
			faults = append(faults, p.Field.Errorf("not a JSONPath (%w); write it like .status.phase", err))
		} else if isExplosive(probe.Field) {
			faults = append(faults, p.Field.Errorf("what this JSONPath can select %w; use fewer of .. and of lists such as [0,1]", limit.ErrExceeded))
		}
	}
	var err error
	probe.Timeout, err = readDuration(p.Timeout)
	return probe, errors.Join(append(faults, err)...)
}

// readDuration returns 0 for a key that is left out.
func readDuration(text yamlfile.String) (time.Duration, error) {
	duration, err := time.ParseDuration(text.Value)
	if text.IsSet() && (err != nil || duration <= 0) {
		return 0, text.Errorf("%q is not a time; write it like 30s", text.Value)
	}
	return duration, nil
}

// checkProbeKeys refuses a key that the probe's kind would ignore, since it would seem to be checked.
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
	for _, field := range node.Without("object", "timeout", kind.Key).Fields {
		if !slices.Contains(keysOf[kind.Key], field.Key) {
			return field.Errorf("%s does not go with %s; remove it, or make it a probe of its own", field.Key, kind.Key)
		}
	}
	switch {
	case kind.Value.Kind == yamlfile.List && len(kind.Value.Items) == 0:
		return kind.Errorf("%s is empty; fill it in", kind.Key)
	case kind.Key == "field" && !node.Get("equals").IsSet() && !node.Get("contains").IsSet():
		return kind.Errorf("this probe could not fail; add equals or contains")
	case node.Get("equals").Kind == yamlfile.Scalar:
		return checkFilledIn(node.Without("equals"))
	default:
		return checkFilledIn(node)
	}
}

func (h httpSource) resolve() (*scenario.HTTPProbe, error) {
	probe := &scenario.HTTPProbe{Scheme: cmp.Or(h.Scheme.Value, "http"), Path: cmp.Or(h.Path.Value, "/")}
	if schemes := []string{"http", "https"}; !slices.Contains(schemes, probe.Scheme) {
		return nil, h.Scheme.Wrap(suggest.Unknown("scheme", probe.Scheme, schemes))
	}
	if !h.Port.IsSet() {
		return nil, h.Position.Errorf("http needs the pod's port")
	}
	var portErr, statusErr error
	probe.Port, portErr = readNumber(h.Port, 0, 1, 65535)
	probe.Status, statusErr = readNumber(h.Status, http.StatusOK, 100, 599)
	return probe, errors.Join(portErr, statusErr)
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

var unionPattern = regexp.MustCompile(`\[[^\[\]]*\]`)

// isExplosive reports whether a path can select the same fields so many times over that its answer would fill the memory.
func isExplosive(path string) bool {
	const mostDescents, mostRepeats = 2, 64
	repeats := 1
	for _, union := range unionPattern.FindAllString(path, -1) {
		repeats = min(repeats*(strings.Count(union, ",")+1), mostRepeats+1)
	}
	return repeats > mostRepeats || strings.Count(path, "..") > mostDescents
}
