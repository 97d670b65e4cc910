package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
)

var harmlessSettingPattern = regexp.MustCompile(`^(?:true|false|null|\d{0,3})$`)

// settingsHider returns a function that hides the values of --set in a saved command line, since they may be secret.
// A value stays if it is a switch or a small number, or if the saved objects show it anyway.
func settingsHider(cases []scenario.Case, isFull bool) func(arguments []string) []string {
	isShown := sync.OnceValue(func() func(string) bool {
		var secrets secret.Set
		var values outline.Values
		for _, c := range cases {
			for _, step := range c.Steps {
				secrets.AddFrom(step.Objects())
				for _, object := range step.Objects() {
					values.Add(secret.Redacted(object))
				}
			}
		}
		return func(value string) bool { return values.Shows(value, isFull) && !secrets.Has(value) }
	})
	return func(arguments []string) []string {
		arguments = slices.Clone(arguments)
		for i, argument := range arguments {
			switch flag, list, _ := strings.Cut(argument, "="); flag {
			case "--set", "--set-string":
				arguments[i] = flag + "=" + hideSettings(list, isShown())
			case "--set-json":
				arguments[i] = flag + "=" + jsonKeyPattern.FindString(list) + secret.Mark
			}
		}
		return arguments
	}
}

// settingPattern matches one key=value of --set. A comma ends it, unless the comma is escaped or inside a list.
var settingPattern = regexp.MustCompile(`((?:[^=,\\]|\\.)*=)?(\{[^}]*\}|(?:[^,\\]|\\.?)*)`)

// jsonKeyPattern matches the first key of --set-json. All that follows is hidden.
var jsonKeyPattern = regexp.MustCompile(`^[\w.\[\]-]+=`)

func hideSettings(list string, isShown func(string) bool) string {
	return settingPattern.ReplaceAllStringFunc(list, func(setting string) string {
		parts := settingPattern.FindStringSubmatch(setting)
		if harmlessSettingPattern.MatchString(parts[2]) || isShown(parts[2]) {
			return setting
		}
		return parts[1] + secret.Mark
	})
}

// RefuseHiddenSettings refuses a pasted rerun command in which a value of --set is still hidden.
func RefuseHiddenSettings(lists []string) error {
	for _, parts := range settingPattern.FindAllStringSubmatch(strings.Join(lists, ","), -1) {
		if parts[2] == secret.Mark {
			return fmt.Errorf("--set %s: the value was left out of the saved command; put it back", parts[0])
		}
	}
	return nil
}
