package main

import (
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// part is one run of the command.
type part struct {
	name      string
	arguments []string
}

func parts() []part {
	// conda-forge has no build of this version.
	newest := "--kubernetes=" + release.DefaultKubernetes
	const kind, rke2 = "--provider=kind", "--provider=rke2"
	// Its chart is small, and meets baseline as it is.
	podinfo := []string{"--version=6.7.1", "--profile=baseline", newest}
	return []part{
		{"downloads", []string{"run", "probe-host", "gatekeeper-ready/admission", "--provider=local", newest}},
		{"kindest-node", []string{"run", "root-image", "read-only-root", "default-account-token", kind, "--kubernetes=" + stockNodeVersion()}},
		{"chart-repository", append([]string{"check", "podinfo", "--repo=https://stefanprodan.github.io/podinfo"}, podinfo...)},
		{"chart-registry", append([]string{"check", "oci://ghcr.io/stefanprodan/charts/podinfo"}, podinfo...)},
		{"rke2-cis", []string{"run", "rke2-cis-host", "rke2-cis-profile-name", "fleet-agent-seccomp/as-reported", rke2}},
		{"rancher-import", []string{"run", "rancher-agent-ready/as-reported", "rancher-agent-ready/exempted-later", kind}},
		{"fleet-images", []string{"run", "fleet-ready/controllers-exempted", "fleet-ready/all-exempted", "fleet-agent-seccomp/hardened-later-on-a-node", kind, newest}},
		{"gatekeeper-image", []string{"run", "gatekeeper-ready/as-reported", kind, newest}},
		{"qualify-release", []string{"qualify", "release"}},
	}
}

// stockNodeVersion is the exact release of the default version's kindest/node. For a minor alone, an image that gauntlet built would come first.
func stockNodeVersion() string {
	for _, pin := range release.Pins() {
		if pin.Kubernetes.Series() == release.DefaultKubernetes {
			tag, _, _ := strings.Cut(pin.NodeImage, "@")
			return strings.TrimPrefix(tag, "v")
		}
	}
	return ""
}
