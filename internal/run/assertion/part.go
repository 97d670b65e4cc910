package assertion

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// comparer finds the differences between a part and an object, and writes the values in them.
type comparer struct {
	secrets  *secret.Set
	hidesAll bool
	// isLoose is for a part that must be absent, where a difference of mere form would be a false pass.
	isLoose bool
}

// quote hides secrets before it cuts a value, since half a secret is not recognized.
func (c comparer) quote(value any) string {
	const maxRunes = 200
	switch {
	case value == nil:
		return "absent"
	case c.hidesAll:
		return secret.Mark
	}
	encoded, _ := json.Marshal(value) // it was read from JSON
	text := []rune(c.secrets.Hide(string(encoded)))
	if len(text) > maxRunes {
		return string(text[:maxRunes]) + "..."
	}
	return string(text)
}

// compare returns a sentence for each place where a value lacks the wanted part. A wanted null stands for an absent field.
func (c comparer) compare(path string, wanted, got any) []string {
	wantedFields, wantsMapping := wanted.(map[string]any)
	gotFields, isMapping := got.(map[string]any)
	wantedItems, wantsList := wanted.([]any)
	gotItems, isList := got.([]any)
	switch {
	case wantsMapping && (isMapping || got == nil && len(wantedFields) > 0):
		return c.compareFields(path, wantedFields, gotFields)
	case wantsList && isList && (slices.ContainsFunc(wantedItems, hasFields) || c.isLoose && len(wantedItems) > 0):
		return c.compareItems(path, wantedItems, gotItems)
	// The server leaves out an empty list.
	case wantsList && len(wantedItems) == 0 && got == nil, reflect.DeepEqual(wanted, got), c.isLoose && isSameAmount(wanted, got):
		return nil
	default:
		return []string{fmt.Sprintf("%s is %s, and should be %s", path, c.quote(got), c.quote(wanted))}
	}
}

// isSameAmount compares values whatever their type and unit, since the server stores a cpu of 1 or 1000m as "1", and leaves out false and 0.
func isSameAmount(wanted, got any) bool {
	if got == nil {
		return wanted == false || wanted == int64(0)
	}
	one, oneErr := resource.ParseQuantity(fmt.Sprint(wanted))
	other, otherErr := resource.ParseQuantity(fmt.Sprint(got))
	return fmt.Sprint(wanted) == fmt.Sprint(got) || oneErr == nil && otherErr == nil && one.Equal(other)
}

// CheckPart refuses a part that no object of a built-in kind could have, such as one with a field at the wrong depth.
func CheckPart(subject manifest.Ref, part []byte) (fault error) {
	kinds := slices.SortedFunc(maps.Keys(scheme.Scheme.AllKnownTypes()), func(a, b schema.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) })
	for _, kind := range kinds {
		if kind.Kind != subject.Kind || kind.Version == runtime.APIVersionInternal || subject.Group != "" && subject.Group != kind.Group {
			continue
		}
		typed, err := scheme.Scheme.New(kind)
		if err != nil {
			return err
		}
		unknown, err := strictjson.UnmarshalStrict(part, typed, strictjson.DisallowUnknownFields)
		if err = errors.Join(append(unknown, err)...); err == nil {
			return nil
		}
		fault = cmp.Or(fault, fmt.Errorf("this is no part of a %s: %w; correct it or, for a custom resource, write the kind with its group", kind.Kind, err))
	}
	return fault
}

func hasFields(value any) bool {
	_, isMapping := value.(map[string]any)
	return isMapping
}

func (c comparer) compareFields(path string, wanted, got map[string]any) (differences []string) {
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		differences = append(differences, c.compare(strings.TrimPrefix(path+"."+key, "."), wanted[key], got[key])...)
	}
	return differences
}

// compareItems looks for each wanted item anywhere in a list. If one is not there, it shows how the most similar item differs.
func (c comparer) compareItems(path string, wanted, got []any) (differences []string) {
	if len(got) == 0 {
		return []string{fmt.Sprintf("%s is empty, and should have %s", path, c.quote(wanted))}
	}
	for _, item := range wanted {
		candidates := make([][]string, len(got))
		for i := range got {
			candidates[i] = c.compare(fmt.Sprintf("%s[%d]", path, i), item, got[i])
		}
		closest := slices.MinFunc(candidates, func(a, b []string) int { return len(a) - len(b) })
		if namesake := slices.IndexFunc(got, func(other any) bool { return isNamesake(item, other) }); namesake >= 0 && len(closest) > 0 {
			closest = candidates[namesake]
		}
		differences = append(differences, closest...)
	}
	return differences
}

// isNamesake reports whether two items have the same name, as containers do, or the same type, as conditions do.
func isNamesake(wanted, got any) bool {
	wantedFields, _ := wanted.(map[string]any)
	gotFields, _ := got.(map[string]any)
	return slices.ContainsFunc([]string{"name", "type"}, func(key string) bool {
		name, isText := wantedFields[key].(string)
		return isText && gotFields[key] == name
	})
}
