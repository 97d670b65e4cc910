package main

import (
	"slices"
	"strings"
	"sync"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/secret"
)

// settingsHider hides a value of --set that ends up in a Secret of any case, since each case's command has every setting.
func settingsHider(cases []scenario.Case) func(arguments []string) []string {
	hider := sync.OnceValue(func() func(string) string {
		var secrets secret.Set
		for _, c := range cases {
			// What a chart that does not render would have put in its Secrets cannot be told.
			if c.Unrunnable != nil && (c.Unrunnable.Verdict == result.Error || len(c.Gaps) > 0) {
				return secret.HideEverySetting
			}
			for _, step := range c.Steps {
				secrets.AddFrom(step.Objects())
			}
		}
		return secrets.HideSettings
	})
	return func(arguments []string) []string {
		arguments = slices.Clone(arguments)
		for i, argument := range arguments {
			if settings, isSet := strings.CutPrefix(argument, "--set="); isSet {
				arguments[i] = "--set=" + hider()(settings)
			}
		}
		return arguments
	}
}
