package repro

import (
	"cmp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// forPodSecurity takes the lowest level that has all of the message's rules, where the message names none.
func forPodSecurity(message triage.Message) (Setting, *specimen.Pod) {
	level := cmp.Or(message.Level, string(profile.Baseline))
	if message.Level == "" && slices.ContainsFunc(message.Violations, psa.IsRestrictedOnly) {
		level = string(profile.Restricted)
	}
	pod := newPod(message)
	server := psa.Provoke(pod, message.Violations, level == string(profile.Restricted), message.Version)
	setting := Setting{Summary: "Pod Security at " + level, Profile: level, Kubernetes: server.Kubernetes, Gate: server.Gate}
	if message.Version != "" && message.Version != "latest" {
		setting.Pinned = level + ":" + message.Version
	}
	return setting, pod
}
