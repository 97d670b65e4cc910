package cisaudit

const (
	protectKernelDefaults = "protectKernelDefaults"
	// ipAddressDeny is a setting of the kubelet's systemd unit.
	ipAddressDeny = "IPAddressDeny"
)

// kubeletRules read the configuration in effect, where flags and defaults are merged in and false or 0 may be left out.
func kubeletRules() []rule {
	return []rule{
		{title: "Kubelets refuse anonymous requests", check: onKubelets(off("authentication.anonymous.enabled"))},
		{title: "Kubelets do not authorize every request", check: onKubelets(equals("authorization.mode", "Webhook"))},
		{title: "Kubelets verify clients' certificates", check: onKubelets(present("authentication.x509.clientCAFile"))},
		{title: "Kubelets have no read-only port", check: onKubelets(equals("readOnlyPort", "0").orAbsent())},
		{title: "Kubelets close idle streams", check: onKubelets(equals("streamingConnectionIdleTimeout", "0s").negated())},
		{title: "Kubelets leave the kernel's settings alone", until: cis1v24, check: onKubelets(on(protectKernelDefaults))},
		{title: "Kubelets keep their iptables chains", check: onKubelets(on("makeIPTablesUtilChains"))},
		{title: "Kubelets go by their host's name", check: onKubelets(absent("--hostname-override"))},
		{title: "Kubelets drop no events", until: cis1v23, check: onKubelets(equals("eventRecordQPS", "0")), waiver: likeRKE2},
		{title: "Kubelets have a valid rate of events", since: cis1v24, check: onKubelets(atLeast("eventRecordQPS", 0))},
		{title: "Kubelets are given a serving certificate", check: onKubelets(present("tlsCertFile"), present("tlsPrivateKeyFile"))},
		{title: "Kubelets renew their client certificates", check: onKubelets(on("rotateCertificates"))},
		{
			title: "Kubelets can renew their serving certificates",
			check: onKubelets(on("featureGates.RotateKubeletServerCertificate").orAbsent()),
		},
		{title: "Kubelets offer only strong ciphers", check: onKubelets(within("tlsCipherSuites", kubeletCiphers())), waiver: likeRKE2},
		{title: "A pod's processes are limited", since: cis1v7, check: onKubelets(atLeast("podPidsLimit", 1)), waiver: likeRKE2},
		{title: "Containers get seccomp by default", since: cis1v11, check: onKubelets(on("seccompDefault")), waiver: likeRKE2},
		{
			title: "systemd limits the addresses that kubelets talk to", since: cis1v11, until: cis1v11,
			check: onKubelets(includes(ipAddressDeny, "0.0.0.0/0")), waiver: addressesUnknown,
		},
	}
}

func kubeletCiphers() []string {
	return []string{
		"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
		"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
	}
}
