package cisaudit

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func TestParseProcesses(t *testing.T) {
	g := NewWithT(t)
	running := parseProcesses("7\x00/usr/bin/kube-apiserver\x00--profiling=false\x00--profiling\x00--audit-log-path\x00/var/audit.log\x00" +
		"--enable-admission-plugins=A\x00--enable-admission-plugins=B,C\x00-v=2\x00\x1e" + "8\x00\x1e" + "9\x00etcd\x00\x1e")
	g.Expect(running).To(HaveLen(2), "a process that has ended is left out")
	g.Expect(running["kube-apiserver"].settings).To(Equal(map[string]string{
		"--profiling": "true", "--audit-log-path": "/var/audit.log", "--enable-admission-plugins": "A,B,C", "--v": "2",
	}))
	g.Expect(running["kube-apiserver"].file(auditLogFlag)).To(Equal("/proc/7/root/var/audit.log"))
	g.Expect(running["etcd"].file("--data-dir")).To(BeEmpty())
}

func TestKubeletConfiguration(t *testing.T) {
	g := NewWithT(t)
	settings := map[string]string{}
	g.Expect(addConfiguration(settings, []byte(`{"kubeletconfig": {
		"authorization": {"mode": "Webhook"}, "tlsCipherSuites": ["A", "B"], "podPidsLimit": 4000000, "unset": null,
		"tlsCertFile": "/var/lib/kubelet/pki/kubelet.crt", "tlsPrivateKeyFile": "/var/lib/kubelet/pki/kubelet.key"}}`))).To(Succeed())
	g.Expect(settings).To(Equal(map[string]string{"authorization.mode": "Webhook", "tlsCipherSuites": "A,B", "podPidsLimit": "4000000"}),
		"the certificate that a kubelet signs for itself does not count")
	g.Expect(addConfiguration(settings, []byte(`{}`))).NotTo(Succeed())
}

func TestSecretsProvider(t *testing.T) {
	for configuration, wanted := range map[string]string{
		`resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: a, secret: b}]}}, {identity: {}}]}]`:    "aescbc",
		`resources: [{resources: [secrets], providers: [{identity: {}}, {aescbc: {}}]}]`:                                "identity",
		`resources: [{resources: [events], providers: [{identity: {}}]}, {resources: ["*.*"], providers: [{kms: {}}]}]`: "kms",
		`resources: [{resources: [configmaps], providers: [{aescbc: {}}]}]`:                                             "",
	} {
		NewWithT(t).Expect(secretsProvider([]byte(configuration))).To(Equal(wanted), configuration)
	}
	_, err := secretsProvider([]byte("resources: *the-key"))
	NewWithT(t).Expect(err).To(MatchError(Not(ContainSubstring("the-key"))))
}

func TestAuditPolicyGaps(t *testing.T) {
	for rules, wanted := range map[string][]string{
		`[{level: Metadata}]`: nil,
		`[{level: None, users: [kubelet]}, {level: None, nonResourceURLs: [/healthz]}, {level: Metadata}]`: nil,
		`[{level: Request}]`: {"get secrets without their content", "create secrets without their content"},
		`[{level: None, resources: [{group: apps}]}, {level: Metadata}]`:                        {"update deployments"},
		`[{level: None, resources: [{resources: ["*/proxy"]}]}, {level: Metadata}]`:             {"get pods/proxy", "get services/proxy"},
		`[{level: None, verbs: [create], resources: [{resources: [pods]}]}, {level: Metadata}]`: {"create pods"},
	} {
		g := NewWithT(t)
		var policy auditPolicy
		g.Expect(yaml.Unmarshal([]byte("rules: "+rules), &policy)).To(Succeed())
		g.Expect(policy.gaps()).To(Equal(wanted), rules)
		g.Expect(policy.logsNothing()).To(BeFalse(), rules)
	}
}
