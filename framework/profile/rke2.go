package profile

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
)

// RKE2 holds a scenario's RKE2 settings. The zero value is the first RKE2 release of the cluster's Kubernetes version, configured to
// match the profile.
type RKE2 struct {
	Release release.RKE2       `json:"release,omitzero"`
	Config  *rke2config.Config `json:"config,omitempty"`
	// NoEtcdUser leaves the servers without the user and the group that RKE2's profiles demand.
	NoEtcdUser bool `json:"noEtcdUser,omitempty"`
}

// ReleaseFor returns Release or, if that is not set, the first RKE2 release of the Kubernetes version.
func (r RKE2) ReleaseFor(kubernetes release.Version) release.RKE2 {
	return cmp.Or(r.Release, release.FirstRKE2(kubernetes))
}

// MayRefuseStart reports whether the scenario changes something that RKE2 checks at start, so that it may refuse to start.
func (r RKE2) MayRefuseStart() bool {
	return r.Config != nil || r.NoEtcdUser
}

// RKE2Config returns the user's RKE2 configuration, or else the smallest one that gives this profile.
func (p Profile) RKE2Config(kubernetes release.Version) *rke2config.Config {
	switch {
	case p.RKE2.Config != nil:
		return p.RKE2.Config
	case p.Has(RKE2CIS):
		name := rke2config.ProfileNames(p.RKE2.ReleaseFor(kubernetes).Kubernetes)[0]
		return &rke2config.Config{Settings: []rke2config.Setting{{Key: "profile", Values: []string{name}}}}
	default:
		return &rke2config.Config{}
	}
}

// HasRKE2sAdmission reports whether admission is just what RKE2 sets up by itself, with or without its CIS mode.
func (p Profile) HasRKE2sAdmission(kubernetes release.Version) bool {
	request := Request{Kubernetes: kubernetes, Names: []Name{Privileged}, RKE2: p.RKE2.Release}
	if p.Has(RKE2CIS) {
		request.Names = []Name{RKE2CIS}
	}
	own, err := Resolve(request)
	return err == nil && own.AdmissionConfig == p.AdmissionConfig && reflect.DeepEqual(own.PSP, p.PSP)
}

// namesWith adds the profile that RKE2's configuration implies. If there is a configuration, it alone decides whether CIS mode is on.
func (r RKE2) namesWith(names []Name, hasAdmissionFile bool) ([]Name, error) {
	switch {
	case r.Config == nil:
		return names, nil
	case r.Config.AsksForCIS():
		return append(slices.Clone(names), RKE2CIS), nil
	case slices.Contains(names, RKE2CIS):
		return nil, fmt.Errorf("RKE2's configuration does not turn CIS mode on; set profile in it, or leave %s out", RKE2CIS)
	case len(names) == 0 && !hasAdmissionFile:
		return []Name{Privileged}, nil
	default:
		return names, nil
	}
}

// admissionArguments are the entries of kube-apiserver-arg that every provider passes on.
func (r RKE2) admissionArguments() Flags {
	flags := r.Config.APIServerArguments()
	maps.DeleteFunc(flags, func(name, _ string) bool {
		return !slices.Contains([]string{"enable-admission-plugins", "disable-admission-plugins", "feature-gates", "runtime-config", "allow-privileged"}, name)
	})
	return flags
}

// Unapplied lists the configuration keys that have no effect on a cluster. onRKE2 says whether the cluster runs real RKE2.
func (r RKE2) Unapplied(onRKE2 bool) (keys []string) {
	if r.Config == nil {
		return nil
	}
	for _, setting := range r.Config.Settings {
		switch {
		case onRKE2 && !setting.IsAboutOneHost(), setting.Key == "profile", setting.Key == rke2config.AdmissionKey:
		case setting.Key == "protect-kernel-defaults" && r.Config.AsksForCIS():
		case setting.Key == rke2config.APIServerArgumentKey:
			passed := r.admissionArguments()
			for _, name := range slices.Sorted(maps.Keys(r.Config.APIServerArguments())) {
				if _, isPassed := passed[name]; !isPassed && name != rke2config.AdmissionFlag {
					keys = append(keys, setting.Key+" "+name)
				}
			}
		default:
			keys = append(keys, setting.Key)
		}
	}
	return keys
}
