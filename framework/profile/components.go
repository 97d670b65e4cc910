package profile

import (
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// Components are the settings that a cluster with nodes adds to kubeadm's defaults. Those defaults already meet the rest of the CIS
// benchmark: all of etcd's section, the certificates, and the authorization modes.
type Components struct {
	APIServer, ControllerManager, Scheduler Flags
	Kubelet                                 KubeletSettings
	// AuditPolicy is the content of APIServerFiles.AuditPolicy, or empty where nothing is audited.
	AuditPolicy string
}

// KubeletSettings are top-level fields of a KubeletConfiguration.
type KubeletSettings map[string]any

// APIServerFiles says where a provider keeps the files that the API server's flags name.
type APIServerFiles struct {
	Admission, AuditPolicy, AuditLog, Encryption string
	// KubeletAuthority verifies the certificates that the kubelets serve.
	KubeletAuthority string
}

//go:embed cis-audit-policy.yaml
var cisAuditPolicy string

// rke2AuditPolicy logs nothing, as RKE2's does until its operator replaces it.
const rke2AuditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - level: None
`

// Components returns the profile's settings for a release.
func (p Profile) Components(kubernetes release.Version, files APIServerFiles) Components {
	components := Components{
		APIServer: p.APIServerFlags(kubernetes), ControllerManager: Flags{}, Scheduler: Flags{}, Kubelet: KubeletSettings{},
	}
	if p.AdmissionConfig != "" {
		components.APIServer["admission-control-config-file"] = files.Admission
	}
	if p.HardensNodes() {
		components.harden(files)
	}
	if p.Has(RKE2CIS) {
		components.followRKE2(kubernetes)
	}
	if p.Has(CIS) {
		components.followBenchmark(kubernetes)
	}
	return components
}

// harden sets what RKE2's CIS mode and the benchmark have in common.
func (c *Components) harden(files APIServerFiles) {
	maps.Copy(c.APIServer, Flags{
		"anonymous-auth":                "false",
		"profiling":                     "false",
		"tls-cipher-suites":             strings.Join(strongCiphers(), ","),
		"kubelet-certificate-authority": files.KubeletAuthority,
		"encryption-provider-config":    files.Encryption,
		"audit-policy-file":             files.AuditPolicy,
		"audit-log-path":                files.AuditLog,
		"audit-log-maxage":              "30",
		"audit-log-maxbackup":           "10",
		"audit-log-maxsize":             "100",
	})
	maps.Copy(c.ControllerManager, Flags{"profiling": "false", "terminated-pod-gc-threshold": "1000"})
	c.Scheduler["profiling"] = "false"
	c.Kubelet["protectKernelDefaults"] = true
	// This is the kubelet's default, but kubeadm writes it as 0s, which the benchmark reads as no limit.
	c.Kubelet["streamingConnectionIdleTimeout"] = "4h"
}

func (c *Components) followRKE2(kubernetes release.Version) {
	c.AuditPolicy = rke2AuditPolicy
	if kubernetes.Reached(release.V(1, 31, 14), release.V(1, 32, 10), release.V(1, 33, 6), release.V(1, 34, 2)) {
		c.APIServer["service-account-extend-token-expiration"] = "false"
	}
}

// followBenchmark leaves out AlwaysPullImages, which breaks offline images, EventRateLimit, which drops evidence, and
// SecurityContextDeny, which refuses any pod that names its user.
func (c *Components) followBenchmark(kubernetes release.Version) {
	c.AuditPolicy = cisAuditPolicy
	c.Kubelet["tlsCipherSuites"] = strongCiphers()
	if !kubernetes.AtLeast(1, 24, 0) {
		c.Kubelet["eventRecordQPS"] = 0
	}
	// The benchmarks up to cis-1.24 forbid the plugin that the later ones require.
	if kubernetes.AtLeast(1, 25, 0) {
		c.APIServer["enable-admission-plugins"] += ",DenyServiceExternalIPs"
		c.Kubelet["podPidsLimit"] = 4096
	}
	if kubernetes.AtLeast(1, 29, 0) {
		c.APIServer["service-account-extend-token-expiration"] = "false"
		c.Kubelet["seccompDefault"] = true
	}
}

// strongCiphers are RKE2's, which every benchmark accepts for the API server and for the kubelet.
func strongCiphers() []string {
	return []string{
		"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
		"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
		"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
	}
}

// NewEncryptionConfig returns the content of APIServerFiles.Encryption, with a new key.
// It can also read the Secrets that were stored before a cluster was hardened.
func NewEncryptionConfig() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return fmt.Sprintf(`apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - aescbc: {keys: [{name: gauntlet, secret: %q}]}
      - identity: {}
`, base64.StdEncoding.EncodeToString(key))
}

// Flags are a component's command-line flags, by name without dashes.
type Flags map[string]string

// APIServerFlags returns the flags that the profile needs, other than those that name files.
func (p Profile) APIServerFlags(kubernetes release.Version) Flags {
	flags := Flags{"enable-admission-plugins": "NodeRestriction"}
	if p.PSP != nil {
		flags["enable-admission-plugins"] += ",PodSecurityPolicy"
	}
	if p.PodSecurity != nil && !kubernetes.AtLeast(1, 23, 0) {
		flags["feature-gates"] = "PodSecurity=true"
	}
	// As in RKE2, the user's flag takes the place of the default.
	maps.Copy(flags, p.RKE2.admissionArguments())
	return flags
}

// Arguments returns the flags for a command line, in order of name.
func (f Flags) Arguments() []string {
	var arguments []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		arguments = append(arguments, "--"+name+"="+f[name])
	}
	return arguments
}
