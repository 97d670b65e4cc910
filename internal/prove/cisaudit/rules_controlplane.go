package cisaudit

import "strings"

func controllerManagerRules() []rule {
	return []rule{
		{title: "Ended pods are collected at a set number", check: onControllerManager(present("--terminated-pod-gc-threshold"))},
		{title: "The controller manager serves no profiles", check: onControllerManager(off("--profiling"))},
		{title: "Each controller has its own account", check: onControllerManager(on("--use-service-account-credentials"))},
		{title: "The controller manager has the key for tokens", check: onControllerManager(present("--service-account-private-key-file"))},
		{title: "Pods are given the cluster's CA", check: onControllerManager(present("--root-ca-file"))},
		{
			title: "Kubelets' serving certificates can be renewed",
			check: onControllerManager(excludes("--feature-gates", "RotateKubeletServerCertificate=false")),
		},
		{title: "The controller manager listens on loopback only", check: onControllerManager(onLoopback())},
	}
}

func schedulerRules() []rule {
	return []rule{
		{title: "The scheduler serves no profiles", check: onScheduler(off("--profiling"))},
		{title: "The scheduler listens on loopback only", check: onScheduler(onLoopback())},
	}
}

// onLoopback wants the flag, since without it the component listens on every address.
func onLoopback() demand {
	return equals("--bind-address", "127.0.0.1")
}

func etcdRules() []rule {
	return []rule{
		{title: "etcd serves clients over TLS", check: onEtcd(present("--cert-file"), present("--key-file"))},
		{title: "etcd demands a certificate of clients", check: onEtcd(on("--client-cert-auth"))},
		{title: "etcd shows clients no self-signed certificate", check: onEtcd(off("--auto-tls").orAbsent())},
		{title: "etcd serves peers over TLS", check: onEtcd(present("--peer-cert-file"), present("--peer-key-file"))},
		{title: "etcd demands a certificate of peers", check: onEtcd(on("--peer-client-cert-auth"))},
		{title: "etcd shows peers no self-signed certificate", check: onEtcd(off("--peer-auto-tls").orAbsent())},
		{title: "etcd has a CA of its own", check: func(s snapshot) finding {
			const flag = "--trusted-ca-file"
			return onEtcd(demand{flag, func(file string) bool {
				return file != "" && file != s.apiServer.settings["--client-ca-file"]
			}})(s)
		}},
	}
}

func loggingRules() []rule {
	return []rule{
		{title: "There is an audit policy", check: onAPIServer(present(auditPolicyFlag))},
		{title: "The audit policy covers Secrets, workloads and access to pods", check: auditCoverage, waiver: withRKE2AuditPolicy},
	}
}

func auditCoverage(s snapshot) finding {
	if gaps := s.auditPolicy.gaps(); len(gaps) > 0 {
		return judged(false, "the policy does not log "+strings.Join(gaps, ", "))
	}
	return judged(true, "the policy logs these, and leaves out the content of Secrets")
}
