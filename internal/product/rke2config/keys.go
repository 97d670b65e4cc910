package rke2config

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
)

// The keys and the flag that decide which admission file the API server gets.
const (
	// AdmissionKey names the admission file that replaces RKE2's own. It exists from 1.25.
	AdmissionKey         = "pod-security-admission-config-file"
	APIServerArgumentKey = "kube-apiserver-arg"
	AdmissionFlag        = "admission-control-config-file"
)

// hostKeys tie a configuration to one machine, or to the cluster, database, bucket or cloud around it. A node in a
// container must not get them: with server and token, it would join the user's real cluster.
const hostKeys = `
	advertise-address agent-token agent-token-file alsologtostderr bind-address cloud-provider-config cloud-provider-name
	cluster-reset cluster-reset-restore-path config container-runtime-endpoint d data-dir
	datastore-cafile datastore-certfile datastore-endpoint datastore-keyfile
	disable-agent disable-apiserver disable-controller-manager disable-etcd disable-scheduler
	etcd-s3 etcd-s3-access-key etcd-s3-bucket etcd-s3-bucket-lookup-type etcd-s3-config-secret etcd-s3-endpoint
	etcd-s3-endpoint-ca etcd-s3-folder etcd-s3-insecure etcd-s3-proxy etcd-s3-region etcd-s3-retention etcd-s3-secret-key
	etcd-s3-session-token etcd-s3-skip-ssl-verify etcd-s3-timeout
	i image-credential-provider-bin-dir image-credential-provider-config kubelet-path l log
	node-external-dns node-external-ip node-internal-dns node-ip node-name node-name-from-cloud-provider-metadata node-taint
	o resolv-conf s selinux server t token token-file with-node-id
	write-kubeconfig write-kubeconfig-group write-kubeconfig-mode write-kubeconfig-name`

const clusterKeys = `
	airgap-extra-registry audit-policy-file cluster-cidr cluster-dns cluster-domain cni
	control-plane-probe-configuration control-plane-resource-limits control-plane-resource-requests
	debug default-runtime disable disable-cloud-controller disable-default-registry-endpoint disable-kube-proxy
	egress-selector-mode embedded-registry enable-pprof enable-servicelb
	etcd-arg etcd-disable-snapshots etcd-expose-metrics etcd-snapshot-compress etcd-snapshot-dir etcd-snapshot-name
	etcd-snapshot-reconcile-interval etcd-snapshot-retention etcd-snapshot-schedule-cron
	helm-controller-arg helm-job-image ingress-controller
	kube-apiserver-arg kube-cloud-controller-manager-arg kube-controller-manager-arg kube-proxy-arg kube-scheduler-arg kubelet-arg
	lb-server-port node-label nonroot-devices pause-image prime private-registry profile protect-kernel-defaults runtime-image
	secrets-encryption secrets-encryption-provider service-cidr service-node-port-range servicelb-namespace snapshotter
	supervisor-metrics system-default-registry tls-san tls-san-security v vmodule`

// knownKeys lists the keys that a server or an agent of RKE2 1.36 knows. Older releases lack several of them, but only
// AdmissionKey is left out for those.
func knownKeys(kubernetes release.Version) []string {
	keys := strings.Fields(hostKeys + clusterKeys)
	for _, pod := range []string{"cloud-controller-manager", "etcd", "kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler"} {
		keys = append(keys, pod+"-image", pod+"-extra-mount", pod+"-extra-env")
	}
	if kubernetes.AtLeast(1, 25, 0) {
		keys = append(keys, AdmissionKey)
	}
	return keys
}

// IsAboutOneHost reports whether the setting has no meaning on another machine.
func (s Setting) IsAboutOneHost() bool {
	return slices.Contains(strings.Fields(hostKeys), s.Key)
}

// SkippedKey is a setting that RKE2 ignores with a warning.
type SkippedKey struct {
	Setting
	// Meant is the key that the user probably meant, or "".
	Meant string
}

// Skipped returns the settings that the release does not know.
func (c *Config) Skipped(kubernetes release.Version) (skipped []SkippedKey) {
	known := knownKeys(kubernetes)
	for _, setting := range c.Settings {
		if !slices.Contains(known, setting.Key) {
			spelt := strings.NewReplacer("_", "-", " ", "-").Replace(strings.TrimLeft(setting.Key, "-"))
			skipped = append(skipped, SkippedKey{Setting: setting, Meant: suggest.Mistyped(spelt, known)})
		}
	}
	return skipped
}

// Fix says what to do about the key.
func (k SkippedKey) Fix() string {
	switch {
	case k.Key == AdmissionKey:
		return "remove it, or use RKE2 1.25 or later"
	case k.Meant != "":
		return "rename it to " + k.Meant
	default:
		return "remove it, or check its name in RKE2's reference"
	}
}

// ProfileNames lists the values of the key profile that a release accepts, the recommended one first.
func ProfileNames(kubernetes release.Version) []string {
	switch {
	case !kubernetes.AtLeast(1, 25, 0):
		return []string{"cis-1.6", "cis-1.5"}
	case !kubernetes.Reached(release.V(1, 25, 15), release.V(1, 26, 10), release.V(1, 27, 7), release.V(1, 28, 2)):
		return []string{"cis-1.23"}
	case !kubernetes.AtLeast(1, 30, 0):
		return []string{"cis", "cis-1.23"}
	case !kubernetes.Reached(release.V(1, 30, 14), release.V(1, 31, 10), release.V(1, 32, 6), release.V(1, 33, 2)):
		return []string{"cis"}
	default:
		return []string{"cis", "etcd"}
	}
}
