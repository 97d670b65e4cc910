package guest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// withheld are the sources and targets of rules that pods must not have. They are cut out of Debian's modules, because CIL's deny
// would also cancel what a user's module or boolean allows.
type withheld [][]string

var allowPattern = regexp.MustCompile(`\(allow (\w+) (\w+) \((file|dir|lnk_file|sock_file) \(([\w ]+)\)\)\)`)

// listedPermissions are those that a pod has only through the lists in gauntlet_container.cil.
func listedPermissions(class string) []string {
	return strings.Fields(map[string]string{
		"file":      "open read map watch write append create unlink rename setattr link",
		"dir":       "read watch write add_name remove_name create rmdir rename setattr",
		"lnk_file":  "create unlink rename",
		"sock_file": "write create unlink",
	}[class])
}

// cutFrom splits each such rule in two: the whole of it for the source's other types, and what remains of it for all.
func (w withheld) cutFrom(module string) string {
	return allowPattern.ReplaceAllStringFunc(module, func(rule string) string {
		parts := allowPattern.FindStringSubmatch(rule)
		if !slices.ContainsFunc(w, func(pair []string) bool { return slices.Equal(pair, parts[1:3]) }) {
			return rule
		}
		split := strings.Replace(rule, parts[1], withoutPods(parts[1]), 1)
		listed := listedPermissions(parts[3])
		remaining := slices.DeleteFunc(strings.Fields(parts[4]), func(permission string) bool { return slices.Contains(listed, permission) })
		if len(remaining) > 0 {
			split += " " + strings.Replace(rule, "("+parts[4]+")", "("+strings.Join(remaining, " ")+")", 1)
		}
		return split
	})
}

func withoutPods(source string) string {
	return "gauntlet_rest_of_" + source
}

// attributes declares the sources that cutFrom writes.
func (w withheld) attributes() string {
	var sources []string
	for _, pair := range w {
		sources = append(sources, pair[0])
	}
	var module strings.Builder
	for _, source := range sorted.Set(sources) {
		fmt.Fprintf(&module, "(typeattribute %s)\n(typeattributeset %[1]s (and (%s) (not (gauntlet_container))))\n", withoutPods(source), source)
	}
	return module.String()
}
