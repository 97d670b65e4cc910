package preflight

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

// These are RKE2's own words.
const (
	unknownName = "invalid value provided for --profile flag"
	retiredName = "cis-1.23 profile is deprecated. Please use 'cis' instead."
	agingName   = "cis-1.23 profile is deprecated and will be removed in v1.29. Please use cis instead."
)

func (r Request) profileName() string {
	return r.Config.Setting("profile").Value()
}

func (r Request) accepts(name string) bool {
	return slices.Contains(rke2config.ProfileNames(r.Release.Kubernetes), name)
}

func checkProfile(r Request) ([]Finding, error) {
	name := r.profileName()
	protects := r.Config.Setting("protect-kernel-defaults")
	switch {
	case name != "" && !r.accepts(name):
		message := unknownName
		if name == "cis-1.23" && r.accepts("cis") && !r.accepts("etcd") {
			message = retiredName
		}
		fix := fmt.Sprintf("RKE2 %s has no profile %q; set profile: %s", r.Release, name, rke2config.ProfileNames(r.Release.Kubernetes)[0])
		return []Finding{newFinding(violation.CIS, cis.RKE2Profile, message, fix).at(r.Config.Setting("profile"))}, nil
	case r.Config.AsksForCIS() && protects.Is(false):
		message := "--protect-kernel-defaults must be true when using --profile=" + name
		return []Finding{newFinding(violation.CIS, cis.RKE2Profile, message, "remove protect-kernel-defaults").at(protects)}, nil
	default:
		return nil, nil
	}
}

func deprecatedName(r Request) []Finding {
	if r.profileName() != "cis-1.23" || !r.accepts("cis-1.23") || !r.accepts("cis") {
		return []Finding{}
	}
	fix := "set profile: cis before you upgrade to 1.30, which refuses this name"
	return []Finding{newFinding(violation.CIS, cis.RKE2Profile, agingName, fix).at(r.Config.Setting("profile"))}
}

func checkKeys(r Request) (found []Finding, _ error) {
	for _, key := range r.Config.Skipped(r.Release.Kubernetes) {
		message := fmt.Sprintf("Unknown flag --%s found in config.yaml, skipping", key.Key)
		found = append(found, newFinding(sourceConfig, "unknown-key:"+key.Key, message, key.Fix()).at(key.Setting))
	}
	return found, nil
}

func checkAdmissionFile(r Request) ([]Finding, error) {
	file, setting := r.Config.AdmissionFile()
	if file == "" || r.Agent {
		return nil, nil
	}
	fault := func(message, fix string) []Finding {
		return []Finding{newFinding(sourceConfig, "admission-file", message, fix).at(setting)}
	}
	read, err := admission.ReadFile(file, func(file string) ([]byte, error) {
		content, err := r.read(file)
		return []byte(content), err
	})
	if err == nil {
		_, err = profile.Resolve(profile.Request{Kubernetes: r.Release.Kubernetes, AdmissionFile: read})
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case errors.Is(err, fs.ErrNotExist):
		return fault(err.Error(), "put the file there on every server, and name it by its whole path"), nil
	case err != nil:
		return fault(err.Error(), "correct the file"), nil
	case read.PodSecurity.EnforcedIn("kube-system", nil).Level != admission.LevelPrivileged:
		return fault(file+" does not exempt kube-system, so RKE2's own pods would be refused", "add kube-system to exemptions.namespaces"), nil
	default:
		return nil, nil
	}
}
