package cisaudit

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

const (
	enabledPlugins  = "--enable-admission-plugins"
	disabledPlugins = "--disable-admission-plugins"
	authorizers     = "--authorization-mode"
)

func apiServerRules() []rule {
	return []rule{
		{title: "The API server refuses anonymous requests", check: onAPIServer(off("--anonymous-auth"))},
		{title: "No file of passwords", until: cis1v6, check: onAPIServer(absent("--basic-auth-file"))},
		{title: "No file of static tokens", check: onAPIServer(absent("--token-auth-file"))},
		{
			title: "DenyServiceExternalIPs is off", since: cis1v23, until: cis1v24,
			check: onAPIServer(excludes(enabledPlugins, "DenyServiceExternalIPs")),
		},
		{
			title: "DenyServiceExternalIPs is on", since: cis1v7,
			check: onAPIServer(includes(enabledPlugins, "DenyServiceExternalIPs")), waiver: likeRKE2,
		},
		{title: "Kubelets are reached over HTTPS", until: cis1v23, check: onAPIServer(on("--kubelet-https").orAbsent())},
		{
			title: "The API server shows kubelets a certificate",
			check: onAPIServer(present("--kubelet-client-certificate"), present("--kubelet-client-key")),
		},
		{title: "The API server verifies kubelets' certificates", check: onAPIServer(present("--kubelet-certificate-authority"))},
		{title: "Not every request is authorized", check: onAPIServer(present(authorizers), excludes(authorizers, "AlwaysAllow"))},
		{title: "The Node authorizer is on", check: onAPIServer(includes(authorizers, "Node"))},
		{title: "The RBAC authorizer is on", check: onAPIServer(includes(authorizers, "RBAC"))},
		{title: "EventRateLimit is on", check: onAPIServer(includes(enabledPlugins, "EventRateLimit")), waiver: keepsEvents},
		{title: "AlwaysAdmit is off", check: onAPIServer(excludes(enabledPlugins, "AlwaysAdmit"))},
		{title: "AlwaysPullImages is on", check: onAPIServer(includes(enabledPlugins, "AlwaysPullImages")), waiver: keepsLoadedImages},
		{
			title: "SecurityContextDeny or PodSecurityPolicy is on", until: cis1v8,
			check: onAPIServer(includes(enabledPlugins, "SecurityContextDeny", "PodSecurityPolicy")), waiver: withoutPSP,
		},
		{title: "The ServiceAccount plugin is on", check: onAPIServer(excludes(disabledPlugins, "ServiceAccount"))},
		{title: "NamespaceLifecycle is on", check: onAPIServer(excludes(disabledPlugins, "NamespaceLifecycle"))},
		{
			title: "PodSecurityPolicy is on", until: cis1v20,
			check: onAPIServer(includes(enabledPlugins, "PodSecurityPolicy")), waiver: withoutPSP,
		},
		{title: "NodeRestriction is on", check: onAPIServer(includes(enabledPlugins, "NodeRestriction"))},
		{title: "No address without TLS", until: cis1v20, check: onAPIServer(absent("--insecure-bind-address"))},
		{title: "No port without TLS", until: cis1v20, check: onAPIServer(equals("--insecure-port", "0"))},
		{title: "The port with TLS is open", until: cis1v7, check: onAPIServer(atLeast("--secure-port", 1).orAbsent())},
		{title: "The API server serves no profiles", check: onAPIServer(off("--profiling"))},
		{title: "There is an audit log", check: onAPIServer(present(auditLogFlag))},
		{title: "Audit logs are kept for 30 days", check: onAPIServer(atLeast("--audit-log-maxage", 30))},
		{title: "Ten old audit logs are kept", check: onAPIServer(atLeast("--audit-log-maxbackup", 10))},
		{title: "An audit log may reach 100 MB", check: onAPIServer(atLeast("--audit-log-maxsize", 100))},
		{title: "The time limit of requests suits the site", check: requestTimeout},
		{title: "A token dies with its service account", check: onAPIServer(on("--service-account-lookup").orAbsent())},
		{title: "Tokens have a key of their own", check: onAPIServer(present("--service-account-key-file"))},
		{title: "The API server shows etcd a certificate", check: onAPIServer(present("--etcd-certfile"), present("--etcd-keyfile"))},
		{
			title: "The API server has a serving certificate",
			check: onAPIServer(present("--tls-cert-file"), present("--tls-private-key-file")),
		},
		{title: "The API server verifies clients' certificates", check: onAPIServer(present("--client-ca-file"))},
		{title: "The API server verifies etcd's certificate", check: onAPIServer(present("--etcd-cafile"))},
		{title: "Encryption at rest is configured", check: onAPIServer(present(encryptionFlag))},
		{title: "Secrets are written by a strong provider", check: strongProvider},
		{title: "The API server offers only strong ciphers", check: onAPIServer(within("--tls-cipher-suites", apiServerCiphers()))},
		{
			title: "Tokens expire when they say", since: cis1v11,
			check: onAPIServer(off("--service-account-extend-token-expiration")), waiver: likeOlderRKE2,
		},
	}
}

func requestTimeout(s snapshot) finding {
	found := onAPIServer(present("--request-timeout"))(s)
	return finding{result.NotApplicable, found.detail + "; the benchmark names no value"}
}

func strongProvider(s snapshot) finding {
	if s.secretsProvider == "" {
		return judged(false, "no provider is configured for Secrets")
	}
	return judged(slices.Contains([]string{"aescbc", "kms", "secretbox"}, s.secretsProvider), "Secrets are written by "+s.secretsProvider)
}

// apiServerCiphers is the list of cis-1.12. Like the kubelet's, it is used for older editions too, which allow more.
func apiServerCiphers() []string {
	return append(kubeletCiphers(),
		"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256",
		"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256")
}
