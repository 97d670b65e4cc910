// Package preflight says what would keep RKE2 from starting on a machine, or from running pods there. It only reads files.
package preflight

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
)

// The sources of the findings that RKE2 does not check itself. What it does check has the source violation.CIS.
const (
	sourceConfig violation.Source = "config"
	sourceHost   violation.Source = "host"
)

// Request is RKE2 as it is to be started.
type Request struct {
	Config  *rke2config.Config
	Release release.RKE2
	// Agent is set for a node that is no server.
	Agent bool
	// Root is the machine's file system.
	Root fs.FS
}

// Finding is a fault, and what to do about it.
type Finding struct {
	violation.Violation
	// Origin is the file and line of the setting at fault, if one is.
	Origin string `json:"origin,omitempty"`
	Fix    string `json:"fix"`
}

// Report is all that was found. Its lists are never nil.
type Report struct {
	Violations []Finding `json:"violations"`
	// Warnings do not keep RKE2 from starting.
	Warnings   []Finding           `json:"warnings"`
	NotChecked []result.NotChecked `json:"notChecked"`
}

// check is one subject. Its error says that the machine could not be read.
type check struct {
	subject string
	run     func(Request) ([]Finding, error)
}

// Check makes every check.
func Check(request Request) Report {
	report := Report{Violations: []Finding{}, Warnings: deprecatedName(request), NotChecked: []result.NotChecked{}}
	for _, check := range []check{
		{"the profile", checkProfile},
		{"the keys", checkKeys},
		{"the admission file", checkAdmissionFile},
		{"sysctls", checkSysctls},
		{"the etcd user", checkEtcdUser},
		{"the umask", checkUmask},
		{"noexec", checkMounts},
		{"fapolicyd", checkFapolicyd},
		{"SELinux", checkSELinux},
	} {
		found, err := check.run(request)
		report.Violations = append(report.Violations, found...)
		if err != nil {
			report.NotChecked = append(report.NotChecked, result.NotChecked{Object: check.subject, Reason: err.Error()})
		}
	}
	return report
}

// Refusal returns the violations in the fatal line with which RKE2 would end. With no Root, only the configuration counts.
func Refusal(request Request) ([]violation.Violation, error) {
	ofProfile, _ := checkProfile(request)
	stages := [][]Finding{ofProfile}
	if request.Root != nil && request.profileName() != "" && (len(ofProfile) == 0 || ofProfile[0].Message != unknownName) {
		sysctls, sysctlErr := checkSysctls(request)
		user, userErr := checkEtcdUser(request)
		if err := errors.Join(sysctlErr, userErr); err != nil {
			return nil, err
		}
		stages = [][]Finding{slices.Concat(sysctls, user), ofProfile}
		if request.accepts("etcd") {
			stages = [][]Finding{sysctls, ofProfile, user}
		}
	}
	var refusal []violation.Violation
	for i := 0; i < len(stages) && len(refusal) == 0; i++ {
		for _, finding := range stages[i] {
			refusal = append(refusal, finding.Violation)
		}
	}
	return violation.Set(refusal), nil
}

func newFinding(source violation.Source, rule, message, fix string) Finding {
	return Finding{Violation: violation.Violation{Source: source, Rule: rule, Message: message}, Fix: fix}
}

func (f Finding) at(setting rke2config.Setting) Finding {
	f.Origin = setting.Origin()
	return f
}

// read returns a file of the machine, by its absolute path.
func (r Request) read(file string) (string, error) {
	content, err := fs.ReadFile(r.Root, strings.TrimPrefix(path.Clean(file), "/"))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot read %s: %w", file, pathErr.Err)
	}
	return string(content), err
}

// glob returns absolute paths, in order of name.
func (r Request) glob(pattern string) []string {
	matches, _ := fs.Glob(r.Root, strings.TrimPrefix(pattern, "/")) // only a malformed pattern fails
	for i := range matches {
		matches[i] = "/" + matches[i]
	}
	return matches
}
