package admission

import (
	"cmp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// Level is a Pod Security Standard.
type Level string

// The levels.
const (
	LevelPrivileged Level = "privileged"
	LevelBaseline   Level = "baseline"
	LevelRestricted Level = "restricted"
)

// levels are in order of strictness.
func levels() []Level {
	return []Level{LevelPrivileged, LevelBaseline, LevelRestricted}
}

// IsStricterThan reports whether the level allows less than the other. It is false for a text that is not a level.
func (l Level) IsStricterThan(other Level) bool {
	return slices.Index(levels(), l) > slices.Index(levels(), other)
}

const latest = "latest"

// Policy is a level at a version, which is "latest" or "v1.N".
type Policy struct {
	Level   Level  `json:"level"`
	Version string `json:"version"`
}

// String is the policy as the server prints it.
func (p Policy) String() string {
	return string(p.Level) + ":" + p.Version
}

// AtLeast raises the policy to the level. A version older than the server's has fewer checks, so it becomes "latest".
func (p Policy) AtLeast(level Level, server release.Version) Policy {
	if level.IsStricterThan(p.Level) {
		p.Level = level
	}
	if pinned, err := release.Parse(p.Version); err == nil && level != LevelPrivileged && pinned.Minor < server.Minor {
		p.Version = latest
	}
	return p
}

// PodSecurity is the cluster-wide configuration of Pod Security Admission.
type PodSecurity struct {
	Enforce              Policy   `json:"enforce"`
	Audit                Policy   `json:"audit"`
	Warn                 Policy   `json:"warn"`
	ExemptNamespaces     []string `json:"exemptNamespaces,omitempty"`
	ExemptUsernames      []string `json:"exemptUsernames,omitempty"`
	ExemptRuntimeClasses []string `json:"exemptRuntimeClasses,omitempty"`
}

// ClusterDefault enforces, audits and warns at one level, in all namespaces but the exempt ones.
func ClusterDefault(level Level, exempt []string) PodSecurity {
	policy := Policy{Level: level, Version: latest}
	return PodSecurity{Enforce: policy, Audit: policy, Warn: policy, ExemptNamespaces: exempt}
}

// EnforceLabel is the namespace label that overrides the cluster's level.
const EnforceLabel = "pod-security.kubernetes.io/enforce"

// EnforcedIn returns the policy that holds in a namespace with the given labels.
func (p PodSecurity) EnforcedIn(namespace string, labels map[string]string) Policy {
	if slices.Contains(p.ExemptNamespaces, namespace) {
		return Policy{Level: LevelPrivileged, Version: latest}
	}
	return Policy{
		Level:   cmp.Or(Level(labels[EnforceLabel]), p.Enforce.Level),
		Version: cmp.Or(labels[EnforceLabel+"-version"], p.Enforce.Version),
	}
}
