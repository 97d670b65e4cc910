package cisaudit

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// waiver says why a profile knowingly leaves a control unmet. It returns "" where the control has to be met.
// This file has them all.
type waiver func(snapshot, profile.Profile) string

func (w waiver) reason(found snapshot, hardening profile.Profile) string {
	if w == nil {
		return ""
	}
	return w(found, hardening)
}

func when(applies bool, reason string) string {
	if applies {
		return reason
	}
	return ""
}

// onlyRKE2 reports whether the profile is RKE2's alone. The profile cis adds what RKE2 lacks.
func onlyRKE2(hardening profile.Profile) bool {
	return hardening.Has(profile.RKE2CIS) && !hardening.Has(profile.CIS)
}

func keepsEvents(snapshot, profile.Profile) string {
	return "off on purpose, since it drops the events that a case needs as evidence"
}

func keepsLoadedImages(snapshot, profile.Profile) string {
	return "off on purpose, since no image that was loaded from an archive could run"
}

func addressesUnknown(snapshot, profile.Profile) string {
	return "left off, since the addresses that a kubelet needs are not known before its node starts"
}

func likeRKE2(_ snapshot, hardening profile.Profile) string {
	return when(onlyRKE2(hardening), "RKE2's profile leaves it so")
}

func likeOlderRKE2(s snapshot, hardening profile.Profile) string {
	firstPatch, changedInPatch := map[int]int{31: 14, 32: 10, 33: 6, 34: 2}[s.kubernetes.Minor]
	older := s.kubernetes.Minor < 31 || changedInPatch && s.kubernetes.Patch < firstPatch
	return when(onlyRKE2(hardening) && older, "RKE2 of this version leaves it so")
}

func withRKE2AuditPolicy(s snapshot, hardening profile.Profile) string {
	return when(onlyRKE2(hardening) && s.auditPolicy.logsNothing(), "RKE2's default policy logs nothing")
}

func withoutPSP(_ snapshot, hardening profile.Profile) string {
	return when(hardening.PSP == nil, "the profile uses neither of these retired plugins")
}

func withoutPodPolicy(_ snapshot, hardening profile.Profile) string {
	polices := hardening.PSP != nil || hardening.PodSecurity != nil && hardening.PodSecurity.Enforce.Level != admission.LevelPrivileged
	return when(!polices, "the profile sets no Pod Security level; add restricted or baseline")
}

func tokensInLaterNamespaces(s snapshot, _ profile.Profile) string {
	return onlyOutside(builtInNamespaces(), s.namespacesWhere(namespaceState.givesToken))
}

func noPolicyInLaterNamespaces(s snapshot, hardening profile.Profile) string {
	return onlyOutside(isolatedNamespaces(hardening), s.namespacesWhere(namespaceState.lacksPolicy))
}

func onlyOutside(hardened, fallShort []string) string {
	inside := slices.ContainsFunc(fallShort, func(name string) bool { return slices.Contains(hardened, name) })
	return when(len(fallShort) > 0 && !inside, "like RKE2, the profile hardens only a fixed list of namespaces")
}
