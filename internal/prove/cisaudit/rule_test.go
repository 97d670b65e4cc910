package cisaudit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

func resolve(t *testing.T, kubernetes release.Version, names ...profile.Name) profile.Profile {
	t.Helper()
	hardening, err := profile.Resolve(profile.Request{Kubernetes: kubernetes, Names: names})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return hardening
}

// hardened is kubeadm's cluster with the profile's settings laid over it.
func hardened(t *testing.T, kubernetes release.Version, hardening profile.Profile) snapshot {
	t.Helper()
	g := NewWithT(t)
	settings := hardening.Components(kubernetes, profile.APIServerFiles{
		Admission: "/f", AuditPolicy: "/f", AuditLog: "/f", Encryption: "/f", KubeletAuthority: "/f",
	})
	process := func(name, kubeadm string, added profile.Flags) component {
		flags := parseFlags(strings.Fields(kubeadm))
		for flag, value := range added {
			flags["--"+flag] = value
		}
		return component{name: name, settings: flags}
	}
	found := snapshot{
		kubernetes: kubernetes, secretsProvider: "aescbc", enforcesPolicies: true,
		refusesPrivileged: hardening.PodSecurity != nil && hardening.PodSecurity.Enforce.Level != admission.LevelPrivileged,
		apiServer: process("kube-apiserver", `--authorization-mode=Node,RBAC --client-ca-file=/ca --etcd-cafile=/f --etcd-certfile=/f
			--etcd-keyfile=/f --kubelet-client-certificate=/f --kubelet-client-key=/f --secure-port=6443 --insecure-port=0
			--service-account-key-file=/f --tls-cert-file=/f --tls-private-key-file=/f`, settings.APIServer),
		controllerManager: process("kube-controller-manager", `--bind-address=127.0.0.1 --root-ca-file=/f
			--service-account-private-key-file=/f --use-service-account-credentials=true`, settings.ControllerManager),
		scheduler: process("kube-scheduler", "--bind-address=127.0.0.1", settings.Scheduler),
		etcd: process("etcd", `--cert-file=/f --key-file=/f --client-cert-auth=true --peer-cert-file=/f --peer-key-file=/f
			--peer-client-cert-auth=true --trusted-ca-file=/etcd-ca`, nil),
	}
	g.Expect(yaml.Unmarshal([]byte(settings.AuditPolicy), &found.auditPolicy)).To(Succeed())
	configuration := map[string]any{
		"authentication": map[string]any{"anonymous": map[string]any{"enabled": false}, "x509": map[string]any{"clientCAFile": "/ca"}},
		"authorization":  map[string]any{"mode": "Webhook"}, "makeIPTablesUtilChains": true, "eventRecordQPS": 50,
		"tlsCertFile": "/f", "tlsPrivateKeyFile": "/f", "rotateCertificates": true, "podPidsLimit": -1,
	}
	maps.Copy(configuration, settings.Kubelet)
	configz, err := json.Marshal(map[string]any{"kubeletconfig": configuration})
	g.Expect(err).NotTo(HaveOccurred())
	for _, node := range []string{"first", "second"} {
		kubelet := component{name: "the kubelet of " + node, settings: map[string]string{}}
		g.Expect(addConfiguration(kubelet.settings, configz)).To(Succeed())
		found.kubelets = append(found.kubelets, kubelet)
	}
	for _, name := range builtInNamespaces() {
		found.namespaces = append(found.namespaces, namespaceState{name: name, hasPolicy: slices.Contains(isolatedNamespaces(hardening), name)})
	}
	return found
}

func unmet(controls []result.CISControl) []string {
	var ids []string
	for _, control := range controls {
		if control.Status == result.Unmet {
			ids = append(ids, control.ID)
		}
	}
	return ids
}

func TestProfilesMeetTheBenchmarkOfEveryVersion(t *testing.T) {
	for _, pin := range release.Pins() {
		kubernetes := pin.Kubernetes
		for _, names := range [][]profile.Name{{profile.CIS}, {profile.RKE2CIS}, {profile.CIS, profile.RKE2CIS}} {
			if kubernetes.Minor < 18 && slices.Contains(names, profile.RKE2CIS) {
				continue
			}
			hardening := resolve(t, kubernetes, names...)
			if _, err := evaluate(hardened(t, kubernetes, hardening), hardening); err != nil {
				t.Errorf("%s %v: %v", kubernetes, names, err)
			}
		}
	}
}

// The ids are those of kube-bench a73ce378.
func TestIDsAreThoseOfTheVersionsBenchmark(t *testing.T) {
	titles := []string{
		"The API server shows kubelets a certificate", "AlwaysPullImages is on", "NodeRestriction is on", "There is an audit log",
		"The API server offers only strong ciphers", "Kubelets keep their iptables chains", "Kubelets offer only strong ciphers",
	}
	for _, c := range []struct {
		minors    []int
		benchmark string
		count     int
		ids       string
	}{
		{[]int{17, 18}, "cis-1.6", 70, "1.2.5 1.2.12 1.2.17 1.2.22 1.2.35 4.2.7 4.2.13"},
		{[]int{19, 21}, "cis-1.20", 69, "1.2.4 1.2.11 1.2.16 1.2.21 1.2.34 4.2.7 4.2.13"},
		{[]int{22, 23}, "cis-1.23", 67, "1.2.5 1.2.12 1.2.16 1.2.19 1.2.32 4.2.7 4.2.13"},
		{[]int{24}, "cis-1.24", 66, "1.2.4 1.2.11 1.2.15 1.2.18 1.2.31 4.2.7 4.2.13"},
		{[]int{25}, "cis-1.7", 66, "1.2.4 1.2.11 1.2.15 1.2.18 1.2.31 4.2.6 4.2.12"},
		{[]int{26}, "cis-1.8", 65, "1.2.4 1.2.11 1.2.15 1.2.17 1.2.30 4.2.6 4.2.12"},
		{[]int{27}, "cis-1.9", 64, "1.2.4 1.2.11 1.2.14 1.2.16 1.2.29 4.2.6 4.2.12"},
		{[]int{28}, "cis-1.10", 64, "1.2.4 1.2.11 1.2.14 1.2.16 1.2.29 4.2.6 4.2.12"},
		{[]int{29, 31}, "cis-1.11", 67, "1.2.4 1.2.11 1.2.14 1.2.16 1.2.29 4.2.6 4.2.12"},
		{[]int{32, 34, 37}, "cis-1.12", 66, "1.2.4 1.2.11 1.2.14 1.2.16 1.2.29 4.2.6 4.2.12"},
	} {
		t.Run(c.benchmark, func(t *testing.T) {
			g := NewWithT(t)
			for _, minor := range c.minors {
				controls, _ := evaluate(snapshot{kubernetes: release.V(1, minor, 0)}, profile.Profile{})
				g.Expect(controls).To(And(HaveLen(c.count), HaveEach(HaveField("Benchmark", c.benchmark))))
				var ids []string
				for _, control := range controls {
					if slices.Contains(titles, control.Title) {
						ids = append(ids, control.ID)
					}
				}
				g.Expect(ids).To(Equal(strings.Fields(c.ids)))
			}
		})
	}
}

func TestEachWeakeningFailsItsOwnControl(t *testing.T) {
	kubernetes := release.V(1, 34, 3)
	hardening := resolve(t, kubernetes, profile.CIS, profile.Restricted)
	// set takes "name=value"; an empty value removes the setting.
	set := func(of func(*snapshot) component) func(string) func(*snapshot) {
		return func(setting string) func(*snapshot) {
			name, value, _ := strings.Cut(setting, "=")
			return func(s *snapshot) { of(s).settings[name] = value }
		}
	}
	api := set(func(s *snapshot) component { return s.apiServer })
	manager := set(func(s *snapshot) component { return s.controllerManager })
	scheduler := set(func(s *snapshot) component { return s.scheduler })
	etcd := set(func(s *snapshot) component { return s.etcd })
	worker := set(func(s *snapshot) component { return s.kubelets[1] })
	for id, weaken := range map[string]func(*snapshot){
		"1.2.1":  api("--anonymous-auth="),
		"1.2.2":  api("--token-auth-file=/tokens"),
		"1.2.3":  api("--enable-admission-plugins=NodeRestriction"),
		"1.2.4":  api("--kubelet-client-key="),
		"1.2.5":  api("--kubelet-certificate-authority="),
		"1.2.6":  api("--authorization-mode=Node,RBAC,AlwaysAllow"),
		"1.2.7":  api("--authorization-mode=RBAC"),
		"1.2.8":  api("--authorization-mode=Node"),
		"1.2.10": api("--enable-admission-plugins=NodeRestriction,DenyServiceExternalIPs,AlwaysAdmit"),
		"1.2.12": api("--disable-admission-plugins=ServiceAccount"),
		"1.2.13": api("--disable-admission-plugins=Priority,NamespaceLifecycle"),
		"1.2.14": api("--enable-admission-plugins=DenyServiceExternalIPs"),
		"1.2.15": api("--profiling=true"),
		"1.2.16": api("--audit-log-path="),
		"1.2.17": api("--audit-log-maxage=29"),
		"1.2.18": api("--audit-log-maxbackup="),
		"1.2.19": api("--audit-log-maxsize=99"),
		"1.2.21": api("--service-account-lookup=false"),
		"1.2.22": api("--service-account-key-file="),
		"1.2.23": api("--etcd-certfile="),
		"1.2.24": api("--tls-private-key-file="),
		"1.2.25": api("--client-ca-file="),
		"1.2.26": api("--etcd-cafile="),
		"1.2.27": api("--encryption-provider-config="),
		"1.2.28": func(s *snapshot) { s.secretsProvider = "identity" },
		"1.2.29": api("--tls-cipher-suites=TLS_AES_128_GCM_SHA256,TLS_RSA_WITH_RC4_128_SHA"),
		"1.2.30": api("--service-account-extend-token-expiration="),
		"1.3.1":  manager("--terminated-pod-gc-threshold="),
		"1.3.2":  manager("--profiling="),
		"1.3.3":  manager("--use-service-account-credentials=false"),
		"1.3.4":  manager("--service-account-private-key-file="),
		"1.3.5":  manager("--root-ca-file="),
		"1.3.6":  manager("--feature-gates=A=true,RotateKubeletServerCertificate=false"),
		"1.3.7":  manager("--bind-address="),
		"1.4.1":  scheduler("--profiling="),
		"1.4.2":  scheduler("--bind-address=0.0.0.0"),
		"2.1":    etcd("--key-file="),
		"2.2":    etcd("--client-cert-auth="),
		"2.3":    etcd("--auto-tls=true"),
		"2.4":    etcd("--peer-cert-file="),
		"2.5":    etcd("--peer-client-cert-auth=false"),
		"2.6":    etcd("--peer-auto-tls=1"),
		"2.7":    etcd("--trusted-ca-file=/ca"),
		"3.2.1":  api("--audit-policy-file="),
		"3.2.2":  func(s *snapshot) { s.auditPolicy.Rules = []auditRule{{Level: levelNone}} },
		"4.2.1":  worker("authentication.anonymous.enabled=true"),
		"4.2.2":  worker("authorization.mode=AlwaysAllow"),
		"4.2.3":  worker("authentication.x509.clientCAFile="),
		"4.2.4":  worker("readOnlyPort=10255"),
		"4.2.5":  worker("streamingConnectionIdleTimeout=0s"),
		"4.2.6":  worker("makeIPTablesUtilChains=false"),
		"4.2.7":  worker("--hostname-override=other"),
		"4.2.8":  worker("eventRecordQPS=-1"),
		"4.2.9":  worker("tlsCertFile="),
		"4.2.10": worker("rotateCertificates="),
		"4.2.11": worker("featureGates.RotateKubeletServerCertificate=false"),
		"4.2.12": worker("tlsCipherSuites="),
		"4.2.13": worker("podPidsLimit=-1"),
		"4.2.14": worker("seccompDefault=false"),
		"5.1.5":  func(s *snapshot) { s.namespaces[0].automounts = true },
		"5.2.1":  func(s *snapshot) { s.refusesPrivileged = false },
		"5.3.2":  func(s *snapshot) { s.namespaces[0].hasPolicy = false },
	} {
		t.Run(id, func(t *testing.T) {
			g := NewWithT(t)
			found := hardened(t, kubernetes, hardening)
			weaken(&found)
			controls, err := evaluate(found, hardening)
			g.Expect(unmet(controls)).To(ContainElement(id))
			g.Expect(err).To(MatchError(HavePrefix("cis-1.12 " + id + " (")))
			g.Expect(err.Error()).NotTo(ContainSubstring("\n"), "only this control is an error")
		})
	}
}

func TestKnowinglyUnmetControlsFailWithTheirReason(t *testing.T) {
	g := NewWithT(t)
	kubernetes := release.V(1, 34, 3)
	hardening := resolve(t, kubernetes, profile.RKE2CIS)
	found := hardened(t, kubernetes, hardening)
	found.namespaces = append(found.namespaces, namespaceState{name: "app", automounts: true})

	controls, err := evaluate(found, hardening)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(unmet(controls)).To(Equal(strings.Fields("1.2.3 1.2.9 1.2.11 3.2.2 4.2.12 4.2.13 4.2.14 5.1.5 5.3.2")))
	for id, detail := range map[string]string{
		"1.2.9": "off on purpose", "1.2.11": "off on purpose", "5.1.5": "on in app;", "5.3.2": "none in kube-node-lease, app;",
	} {
		g.Expect(controls).To(ContainElement(And(HaveField("ID", id), HaveField("Detail", ContainSubstring(detail)))))
	}
	g.Expect(controls).To(ContainElement(And(HaveField("ID", "1.2.20"), HaveField("Status", result.NotApplicable))))

	_, err = evaluate(found, resolve(t, kubernetes, profile.CIS))
	g.Expect(err).To(MatchError(ContainSubstring("4.2.14")), "what RKE2 may leave unmet, cis may not")
}
