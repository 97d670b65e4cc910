package scenariofile

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/run/assertion"
)

// resolve reads the action assert or absent.
func (a assertionSource) resolve(action yamlfile.Field) (*scenario.Assertion, error) {
	resolved := &scenario.Assertion{Selector: a.Selector.Value, CEL: a.CEL.Value, Absent: action.Key == "absent"}
	if err := action.Value.CheckFilled(); err != nil {
		return nil, err
	}
	var objectErr, countErr, hasErr, timeoutErr error
	resolved.Object, objectErr = a.readSubject(action)
	resolved.Count, countErr = readNumber(a.Count, 0, 1, math.MaxInt32)
	resolved.Timeout, timeoutErr = readDuration(a.Timeout)
	if a.Has.IsSet() && a.Has.Kind != yamlfile.Mapping {
		hasErr = a.Has.Errorf("has must be a part of the object, such as {spec: {replicas: 2}}")
	} else if a.Has.IsSet() {
		resolved.Has, hasErr = json.Marshal(a.Has)
		hasErr = a.Has.Wrap(cmp.Or(hasErr, assertion.CheckPart(resolved.Object, resolved.Has)))
	}
	_, selectorErr := labels.Parse(resolved.Selector)
	_, celErr := assertion.Compile(resolved.CEL)
	return resolved, errors.Join(objectErr, countErr, hasErr, timeoutErr, a.Selector.Wrap(selectorErr), a.CEL.Wrap(celErr))
}

func (a assertionSource) readSubject(action yamlfile.Field) (manifest.Ref, error) {
	switch {
	case a.Object.IsSet() == a.Objects.IsSet():
		return manifest.Ref{}, action.Errorf("%s needs either object, such as app/Deployment/web, or objects, such as app/Pod", action.Key)
	case a.Count.IsSet() && action.Key == "absent":
		return manifest.Ref{}, a.Count.Errorf("count does not go with absent; remove it")
	case a.Object.IsSet() && (a.Selector.IsSet() || a.Count.IsSet()):
		return manifest.Ref{}, a.Object.Errorf("selector and count are about several objects; write objects, such as app/Pod")
	case a.Object.IsSet():
		return readRef(a.Object, action.Position)
	}
	ref, err := manifest.ParseRef(a.Objects.Value + "/any")
	if err != nil {
		return ref, a.Objects.Errorf("%q does not name a kind; write namespace/Kind, or Kind outside a namespace", a.Objects.Value)
	}
	ref.Name = ""
	return ref, nil
}
