package triage_test

import (
	"strings"
	"testing"
)

func TestAKeyWithItsParentsNameIsNoMargin(t *testing.T) {
	const denial = `Error from server: admission webhook "validate.kyverno.svc-fail" denied the request: ` +
		"\n\nresource Pod/default/x was blocked due to the following policies \n\n"
	const text = " 'validation error: label team is required.'\n"
	const namesake = denial + "require-team:\n  require-team:" + text
	behind := func(margin string) string {
		return margin + "applying\n" + margin + strings.ReplaceAll(strings.TrimSpace(namesake), "\n", "\n"+margin)
	}
	want := []string{"kyverno/require-team/require-team"}
	expectFindings(t, map[string][]string{
		namesake: want,
		strings.ReplaceAll(namesake, "\n  ", "\n"): want,
		behind("> "):                          want,
		behind("deploy-1: "):                  want,
		behind("[deploy] "):                   want,
		behind("2025-01-14T10:02:33Z "):       want,
		namesake + "  require-team-2:" + text: {want[0], "kyverno/require-team/require-team-2"},
		denial + "labels:\n  require-team:" + text + "require-team:\n  require-team:" + text: {want[0], "kyverno/labels/require-team"},
	})
}
