package scc

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

func podOf(t *testing.T, annotations, spec, container string) *corev1.Pod {
	t.Helper()
	var pod corev1.Pod
	text := "{metadata: {annotations: {" + annotations + "}}, spec: {containers: [{name: main, " + container + "}], " + spec + "}}"
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(text), &pod)).To(Succeed())
	return &pod
}

func requestOf(version release.Version, pod *corev1.Pod, usable ...string) Request {
	block := IDRange{5000, 5999}
	return Request{
		OpenShift: version, Pod: pod, Constraints: Defaults(version), Ranges: Ranges{Users: block, Groups: []IDRange{block}, Level: "s0:c2,c1"},
		MayUse: func(c Constraints) Subject {
			if slices.Contains(usable, c.Name) {
				return ServiceAccount
			}
			return Nobody
		},
	}
}

// refusedFor reads a refusal as a case would.
func refusedFor(err error) (rules []string) {
	if err != nil {
		for _, one := range FromRefusal(`pods "p" is forbidden: ` + err.Error()) {
			rules = append(rules, one.Rule)
		}
	}
	return rules
}

func TestAPlainPodIsFilledIn(t *testing.T) {
	g := NewWithT(t)
	plain := podOf(t, "", "", "")
	g.Expect(Admit(requestOf(openShift(17), plain, "restricted-v2", "privileged"))).To(BeComparableTo(podOf(t,
		"openshift.io/scc: restricted-v2, seccomp.security.alpha.kubernetes.io/pod: runtime/default",
		"securityContext: {fsGroup: 5000, seLinuxOptions: {level: 's0:c2,c1'}, seccompProfile: {type: RuntimeDefault}}",
		"securityContext: {runAsUser: 5000, runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}")))
	g.Expect(Admit(requestOf(release.V(3, 11, 0), plain, "restricted"))).To(BeComparableTo(podOf(t,
		"openshift.io/scc: restricted", "securityContext: {fsGroup: 5000, seLinuxOptions: {level: 's0:c2,c1'}}",
		"securityContext: {runAsUser: 5000, capabilities: {drop: [KILL, MKNOD, SETGID, SETUID]}}")))
	g.Expect(Admit(requestOf(openShift(17), plain, "restricted-v2", "anyuid"))).To(HaveField("Annotations", HaveKeyWithValue(ChosenAnnotation, "anyuid")))
	g.Expect(plain).To(Equal(podOf(t, "", "", "")))
}

func TestEachStrategyRefusesAndAllows(t *testing.T) {
	const inNamespace, always = "seLinuxContext: {type: MustRunAs}", "{type: MustRunAs, ranges: [{min: 3, max: 4}]}"
	context := func(fields string) string { return "securityContext: {" + fields + "}" }
	for _, test := range []struct{ rule, refuses, allows, spec, container string }{
		{"runAsUser", "runAsUser: {type: MustRunAsRange}", "runAsUser: {type: MustRunAsRange, uidRangeMin: 6000, uidRangeMax: 6000}", context("runAsUser: 6000"), ""},
		{"runAsUser", "runAsUser: {type: MustRunAs, uid: 1}", "runAsUser: {type: MustRunAs, uid: 2}", context("runAsUser: 1"), context("runAsUser: 2")},
		{"runAsUser", "runAsUser: {type: MustRunAsNonRoot}", "", "", context("runAsUser: 0")},
		{"runAsUser", "runAsUser: {type: MustRunAsNonRoot}", "", context("runAsNonRoot: false"), ""},
		{"runAsUser", "runAsUser: {type: MustRunAsRange}", "", "initContainers: [{name: first, " + context("runAsUser: 1") + "}]", ""},
		{"fsGroup", "fsGroup: {type: MustRunAs}", "fsGroup: {type: MustRunAs, ranges: [{min: 5000, max: 5001}]}", context("fsGroup: 5001"), ""},
		{"supplementalGroups", "supplementalGroups: " + always, "supplementalGroups: {type: MustRunAs}", context("supplementalGroups: [5999]"), ""},
		{"seLinuxOptions", inNamespace, "", "", context("seLinuxOptions: {type: spc_t, level: 's0:c2,c1'}")},
		{"seLinuxOptions", "seLinuxContext: {type: MustRunAs, seLinuxOptions: {level: s0}}", inNamespace, context("seLinuxOptions: {level: 's0:c1,c2'}"), ""},
		{"privileged", "", "allowPrivilegedContainer: true", "", context("privileged: true")},
		{"allowPrivilegeEscalation", "allowPrivilegeEscalation: false", "", "", context("allowPrivilegeEscalation: true")},
		{"readOnlyRootFilesystem", "readOnlyRootFilesystem: true", "", "", context("readOnlyRootFilesystem: false")},
		{"capabilities", "allowedCapabilities: [KILL]", "defaultAddCapabilities: [BPF]", "", context("capabilities: {add: [BPF]}")},
		{"hostNetwork", "", "allowHostNetwork: true", "hostNetwork: true", ""},
		{"hostPID", "allowHostIPC: true", "allowHostPID: true", "hostPID: true", ""},
		{"hostIPC", "allowHostPID: true", "allowHostIPC: true", "hostIPC: true", ""},
		{"hostPort", "", "allowHostPorts: true", "", "ports: [{containerPort: 1, hostPort: 1}]"},
		{"volumes", "volumes: ['*']", "allowHostDirVolumePlugin: true", "volumes: [{name: v, hostPath: {path: /}}]", ""},
		{"volumes", "volumes: [none]", "volumes: [cephFS]", "volumes: [{name: v, cephfs: {monitors: []}}]", ""},
		{"volumes", "allowedFlexVolumes: [{driver: b}]", "allowedFlexVolumes: [{driver: a}]", "volumes: [{name: v, flexVolume: {driver: a}}]", ""},
		{"sysctls", "", "allowedUnsafeSysctls: [net.core.*]", context("sysctls: [{name: net.core.somaxconn, value: '1'}]"), ""},
		{"sysctls", "forbiddenSysctls: ['*']", "", context("sysctls: [{name: kernel.shm_rmid_forced, value: '1'}]"), ""},
		{"seccomp", "", "seccompProfiles: ['*']", "", context("seccompProfile: {type: RuntimeDefault}")},
		{"seccomp", "seccompProfiles: [runtime/default]", "seccompProfiles: [unconfined]", context("seccompProfile: {type: Unconfined}"), ""},
		{"hostUsers", "userNamespaceLevel: RequirePodLevel", "userNamespaceLevel: AllowHostLevel", "", ""},
	} {
		first := map[string]int{"seccomp": 11, "hostUsers": 18}[test.rule]
		for minor := max(first, 4); minor <= 21; minor++ {
			for fields, want := range map[string][]string{test.refuses: {test.rule}, test.allows: nil} {
				own, err := parseYAML(t, fields)
				NewWithT(t).Expect(err).NotTo(HaveOccurred())
				request := requestOf(openShift(minor), podOf(t, "", test.spec, test.container), own.Name)
				request.Constraints = append(request.Constraints, own)
				_, err = Admit(request)
				NewWithT(t).Expect(refusedFor(err)).To(Equal(want), "4.%d, {%s}: %v", minor, fields, err)
			}
		}
	}
}

func TestEachReleasesWording(t *testing.T) {
	const (
		group    = "fsGroup: Invalid value: []int64{7}: 7 is not an allowed group"
		user     = "runAsUser: Invalid value: 7: must be in the ranges: [5000, 5999]"
		named    = "provider restricted: .spec.securityContext." + group
		unusable = `provider "anyuid": Forbidden: not usable by user or serviceaccount, `
	)
	for version, want := range map[release.Version]string{
		release.V(3, 11, 0): "[" + group + " spec.containers[0].securityContext.securityContext." + user + "]",
		openShift(6):        "[" + named + " spec.containers[0].securityContext." + user + "]",
		openShift(8):        "[" + unusable + named + ", spec.containers[0].securityContext." + user + `, provider "nonroot": `,
		openShift(10):       "[" + unusable + named + ", provider restricted: .containers[0]." + user + `, provider "nonroot": `,
	} {
		request := requestOf(version, podOf(t, "", "securityContext: {runAsUser: 7, fsGroup: 7}", ""), "restricted")
		NewWithT(t).Expect(Admit(request)).Error().To(MatchError(HavePrefix("unable to validate against any security context constraint: " + want)))
	}
}

func TestWithNoUsableSCC(t *testing.T) {
	for _, version := range []release.Version{release.V(3, 11, 0), openShift(8), openShift(17)} {
		_, err := Admit(requestOf(version, podOf(t, "", "", "")))
		NewWithT(t).Expect(refusedFor(err)).To(Equal([]string{"none-usable"}), err.Error())
	}
}

func TestTheHintAtRestricted(t *testing.T) {
	_, err := Admit(requestOf(openShift(17), podOf(t, "", "", "securityContext: {allowPrivilegeEscalation: true}"), "restricted-v2"))
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("no access to scc/restricted: Forbidden: the pod fails to validate")))
	NewWithT(t).Expect(refusedFor(err)).To(Equal([]string{"allowPrivilegeEscalation"}))
}

func TestARequiredSCCIsTheOnlyOneTried(t *testing.T) {
	g := NewWithT(t)
	pod := podOf(t, RequiredAnnotation+": restricted-v2", "securityContext: {runAsUser: 0}", "")
	g.Expect(Admit(requestOf(openShift(13), pod, "anyuid", "restricted-v2"))).NotTo(BeNil())
	g.Expect(Admit(requestOf(openShift(14), pod, "anyuid", "restricted-v2"))).Error().To(WithTransform(refusedFor, Equal([]string{"runAsUser"})))
}

func TestAnUpdateMayFillInNothing(t *testing.T) {
	g := NewWithT(t)
	request := requestOf(openShift(17), podOf(t, "changed: 'yes'", "", ""), "restricted-v2", "privileged")
	request.Stage = Updating
	request.Old = podOf(t, "", "", "")
	g.Expect(Admit(request)).To(BeComparableTo(podOf(t, "changed: 'yes', openshift.io/scc: privileged", "", "")))
}
