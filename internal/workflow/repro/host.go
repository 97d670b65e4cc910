package repro

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// RKE2 is a release and what is wrong with its configuration or its host. Each field may be empty.
type RKE2 struct {
	Version, Profile         string
	IsUnprotected, LacksUser bool
}

const sysctlPrefix = "sysctl:"

var actualValuePattern = regexp.MustCompile(`(?:actual value: |=)(-?\d+)`)

// forHost returns a node that does not start. RKE2 stops at its first failed check, so each kind of fault has a setting of its own.
func forHost(message triage.Message, clues triage.Clues) rebuilt {
	one := message.Violations[0]
	made := rebuilt{Setting: Setting{Profile: string(profile.RKE2CIS)}}
	switch name := strings.TrimPrefix(one.Rule, sysctlPrefix); {
	case one.Rule == cis.EtcdUser:
		made.Summary = "RKE2 with no user etcd"
		made.RKE2.LacksUser = true
	case one.Rule == cis.RKE2Profile:
		made.Summary = "RKE2 with that profile"
		made.RKE2 = refusedProfile(one.Message, clues)
	case cis.HostSysctls()[name] == "":
		return rebuilt{obstacle: "a node here can be given only the six sysctls that a kubelet checks"}
	default:
		made.Summary = "A hardened node with those sysctls"
		wrong := "0"
		if cis.HostSysctls()[name] == wrong {
			wrong = "1"
		}
		made.node.Sysctls = map[string]string{name: specimen.OrElse(specimen.Captures(actualValuePattern, one.Message), wrong)[0]}
	}
	return made
}

// refusedProfile returns a release and a name that it refuses with the message. It prefers those that the text names.
func refusedProfile(message string, clues triage.Clues) RKE2 {
	const formerName = "cis-1.23"
	for _, version := range slices.Concat(clues.Releases, []string{"v1.30.3+rke2r1"}) {
		parsed, err := release.ParseRKE2(version)
		if err != nil {
			continue
		}
		valid := rke2config.ProfileNames(parsed.Kubernetes)
		if strings.Contains(message, "must be true") {
			return RKE2{Version: version, Profile: valid[0], IsUnprotected: true}
		}
		for _, name := range slices.Concat(versioned(clues.Profiles), []string{formerName, "cis-1.6"}) {
			isDeprecated := name == formerName && parsed.Kubernetes.AtLeast(1, 30, 0)
			if !slices.Contains(valid, name) && isDeprecated == strings.Contains(message, "deprecated") {
				return RKE2{Version: version, Profile: name}
			}
		}
	}
	return RKE2{Profile: "cis-1.6"}
}

// versioned leaves out the bare word, which prose has too.
func versioned(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "cis" })
}

func (c Case) validProfile() string {
	kubernetes, _, _ := strings.Cut(cmp.Or(c.RKE2.Version, c.Kubernetes), "+")
	version, _ := release.Kubernetes(kubernetes) // a wrong one is reported when the case is read
	return rke2config.ProfileNames(version)[0]
}

func (c Case) hostFixes() (changes []result.Change) {
	add := func(summary, givesAway string) {
		changes = append(changes, result.Change{Kind: result.NodeSetting, Object: "each node", Summary: summary, GivesAway: givesAway})
	}
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(c.Node.Sysctls)) {
		settings = append(settings, name+"="+cis.HostSysctls()[name])
	}
	switch {
	case len(settings) > 0:
		add("put "+strings.Join(settings, " and ")+" in a file in /etc/sysctl.d, and run sysctl --system", "Nothing of the hardening, but they hold for every program on the host.")
	case c.RKE2.LacksUser:
		add("run useradd --system --user-group --no-create-home --shell /sbin/nologin etcd", "Nothing.")
	case c.RKE2.IsUnprotected:
		add("take protect-kernel-defaults out of RKE2's config.yaml", "Nothing, but the host must then have the sysctls that the kubelet checks.")
	case c.RKE2.Profile != "":
		add(fmt.Sprintf("set profile to %s in RKE2's config.yaml, in place of %s", c.validProfile(), c.RKE2.Profile), "Nothing, but the cluster is then hardened, and may refuse pods.")
	}
	return changes
}

// withMendedHost returns the case with a node that starts, and a pod that shows it.
func (c Case) withMendedHost() Case {
	mended := RKE2{Version: c.RKE2.Version}
	if c.RKE2.Profile != "" {
		mended.Profile = c.validProfile()
	}
	c.RKE2 = mended
	c.Node = c.Node.with(Node{})
	for name := range c.Node.Sysctls {
		c.Node.Sysctls[name] = cis.HostSysctls()[name]
	}
	c.Workloads = []Workload{{Kind: "Pod", Name: "on-a-mended-node", Template: corev1.PodTemplateSpec{Spec: blameless("app").Spec}}}
	return c
}
