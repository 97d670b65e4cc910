package deploy

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// droppedFields returns the paths of the values that were sent and not stored. A server drops without a word the
// fields of a feature that is off and, before 1.25, those that are misspelt.
func droppedFields(path string, sent, stored any) []string {
	var dropped []string
	switch typed := sent.(type) {
	case map[string]any:
		kept, _ := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			dropped = append(dropped, droppedFields(path+"."+key, typed[key], kept[key])...)
		}
	case []any:
		kept, _ := stored.([]any)
		if len(kept) < len(typed) {
			return []string{path}
		}
		for i := range typed {
			dropped = append(dropped, droppedFields(fmt.Sprintf("%s[%d]", path, i), typed[i], kept[i])...)
		}
	default:
		// The server leaves out a zero value that it knows, too.
		if stored == nil && sent != nil && !reflect.ValueOf(sent).IsZero() {
			return []string{path}
		}
	}
	return dropped
}
