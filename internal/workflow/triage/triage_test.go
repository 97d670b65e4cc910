package triage_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv/paste"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

func scan(t testing.TB, text string) []triage.Finding {
	t.Helper()
	return triage.Report{Messages: messages(t, strings.NewReader(text))}.Findings()
}

// names has each finding as "source/rule", with its containers and whether it is cut.
func names(findings []triage.Finding) []string {
	all := []string{}
	for _, finding := range findings {
		name := finding.Name()
		if len(finding.Containers) > 0 {
			name += " " + strings.Join(finding.Containers, ",")
		}
		if finding.Cut {
			name += " (cut)"
		}
		all = append(all, name)
	}
	slices.Sort(all)
	return all
}

func TestSharedCases(t *testing.T) {
	inputs, err := filepath.Glob(filepath.Join(testenv.Shared(t, "cases"), "*", "input.txt"))
	NewWithT(t).Expect(inputs, err).NotTo(BeEmpty())
	pastes, err := filepath.Glob(filepath.Join(testenv.Shared(t, "pastes"), "*", "input.txt"))
	NewWithT(t).Expect(pastes, err).NotTo(BeEmpty())
	for _, input := range slices.Concat(inputs, pastes) {
		t.Run(filepath.Base(filepath.Dir(input)), func(t *testing.T) {
			g := NewWithT(t)
			files := testenv.ReadFiles(t, filepath.Dir(input))
			var labels struct {
				Level      string
				Violations []violation.Violation
			}
			g.Expect(json.Unmarshal([]byte(files["expected.json"]), &labels)).To(Succeed())
			findings := scan(t, files["input.txt"])
			g.Expect(findings).To(HaveLen(len(labels.Violations)))
			for _, label := range labels.Violations {
				g.Expect(findings).To(ContainElement(Satisfy(func(found triage.Finding) bool {
					return found.Name() == label.Name() && (label.Containers == nil || slices.Equal(found.Containers, label.Containers)) &&
						(labels.Level == "" || found.Level == labels.Level)
				})), label.String())
			}
		})
	}
}

func TestSharedReports(t *testing.T) {
	agent := []string{
		"psa/allowPrivilegeEscalation cluster-register", "psa/capabilities_restricted cluster-register",
		"psa/runAsNonRoot cluster-register", "psa/seccompProfile_restricted cluster-register",
	}
	files := testenv.ReadFiles(t, testenv.Shared(t, "reports"))
	for file, want := range map[string][]string{
		"cluster-api-provider-rke2-457.txt": append([]string{"psa/seccompProfile_restricted fleet-agent,fleet-agent-clusterstatus,fleet-agent-register"}, agent...),
		"rancher-39148.txt":                 append([]string{"cis/profile"}, agent...),
		"gatekeeper-790.txt":                {"scc/runAsUser", "scc/seccomp manager"},
		"kubeadm-215.txt":                   {"selinux/container_t:cert_t:file:open", "selinux/container_t:cert_t:file:read"},
		"rke2-1494.txt":                     {"selinux/silent-denial"},
	} {
		NewWithT(t).Expect(names(scan(t, files[file]))).To(ConsistOf(want), file)
	}
}

const (
	refused   = `pods "web-5c8d7f6b94-x2x7q" is forbidden: `
	escalates = `allowPrivilegeEscalation != false (containers "set-up", "web" must set securityContext.allowPrivilegeEscalation=false)`
	nonRoot   = `runAsNonRoot != true (pod or container "web" must set securityContext.runAsNonRoot=true)`
	psa       = refused + `violates PodSecurity "restricted:latest": `
	scc       = refused + `unable to validate against any security context constraint: `
	anyUID    = `provider "anyuid": Forbidden: not usable by user or serviceaccount`
	badUID    = `provider restricted-v2: .containers[0].runAsUser: Invalid value: 1000: must be in the ranges: [1000660000, 1000669999]`
	contexts  = ` scontext=system_u:system_r:container_t:s0:c1,c2 tcontext=system_u:object_r:var_lib_t:s0 tclass=`
	avc       = `type=AVC msg=audit(1718102260.731:902): avc:  denied  { read open } for  pid=61 comm="store" name="data.db" dev="vda2" ino=34` + contexts + "file permissive=0"
	eacces    = `type=SYSCALL msg=audit(1718102260.731:902): arch=c000003e syscall=257 success=no exit=-13 a0=ffffff9c items=1 ppid=5 pid=61 ` +
		`comm="store" exe="/bin/store" subj=system_u:system_r:container_t:s0:c1,c2 key=(null)`
	gatekeeper = `admission webhook "validation.gatekeeper.sh" denied the request: `
	kyverno    = "admission webhook \"validate.kyverno.svc-fail\" denied the request: \n\nresource Pod/app/web was blocked due to the following policies \n\n"
)

type example struct {
	text string
	want []string
}

func wholeMessages() []example {
	return []example{
		{psa + escalates + ", " + nonRoot, []string{"psa/allowPrivilegeEscalation set-up,web", "psa/runAsNonRoot web"}},
		{
			`would violate PodSecurity "baseline:v1.30": forbidden sysctls (kernel.msgmax, net.core.somaxconn), hostPort (containers "a", "b" use hostPorts 443, 80)`,
			[]string{"psa/hostPorts a,b", "psa/sysctls"},
		},
		{
			scc + "[" + anyUID + ", " + badUID + `, pod.metadata.annotations[container.seccomp.security.alpha.kubernetes.io/web]: Forbidden: ` +
				`unconfined is not an allowed seccomp profile. Valid values are [runtime/default], spec.volumes[1]: Invalid value: "hostPath": ` +
				`hostPath volumes are not allowed to be used, provider "privileged": Forbidden: not usable by user or serviceaccount]`,
			[]string{"scc/runAsUser", "scc/seccomp web", "scc/volumes"},
		},
		{scc + "[" + anyUID + `, provider "restricted": Forbidden: not usable by user or serviceaccount]`, []string{"scc/none-usable"}},
		{
			refused + `PodSecurityPolicy: unable to admit pod: [spec.securityContext.fsGroup: Invalid value: []int64{0}: group 0 must be in the ranges: [{1 65535}] ` +
				`spec.containers[0].securityContext.capabilities.add: Invalid value: "NET_RAW": capability may not be added]`,
			[]string{"psp/capabilities", "psp/fsGroup"},
		},
		{
			refused + `ValidatingAdmissionPolicy 'no-host-mounts.platform.example' with binding 'all-tenants' denied request: hostPath is not allowed`,
			[]string{"vap/no-host-mounts.platform.example"},
		},
		{
			gatekeeper + "[must-have-owner] you must provide labels: {\"owner\"}\n[trusted-repos] container <web> has an invalid image repo, allowed repos are [\"a\"]",
			[]string{"gatekeeper/must-have-owner", "gatekeeper/trusted-repos"},
		},
		{
			kyverno + "disallow-host-path:\n  host-path: 'validation error: HostPath volumes are forbidden. rule host-path failed at path /spec/volumes/0/hostPath/'\n" +
				"require-non-root:\n  run-as-non-root: 'validation error: Running as root is not allowed.'\n  check-user: 'validation failure: No user.'",
			[]string{"kyverno/disallow-host-path/host-path", "kyverno/require-non-root/check-user", "kyverno/require-non-root/run-as-non-root"},
		},
		{
			`Error: container has runAsNonRoot and image has non-numeric user (web-app), cannot verify user is non-root (pod: "ui-0_app(c84d02f1-91b7)", container: front-end)`,
			[]string{"kubelet/nonNumericUser front-end"},
		},
		{`Pod was rejected: forbidden sysctl: "net.core.somaxconn" not allowlisted`, []string{"kubelet/sysctlForbidden"}},
		{
			"missing required: user: unknown user etcd\ninvalid kernel parameter value kernel.panic_on_oops=0 - expected 1",
			[]string{"cis/etcd-user", "cis/sysctl:kernel.panic_on_oops"},
		},
		{avc + "\n" + eacces, []string{"selinux/container_t:var_lib_t:file:open", "selinux/container_t:var_lib_t:file:read"}},
		{eacces, []string{"selinux/silent-denial"}},
		{
			"cannot start, since the cache is not ready: preparing its folder: mkdir /var/cache/web/objects: read-only file system",
			[]string{"runtime/readOnlyRootFilesystem"},
		},
	}
}

func TestDamageChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 1))
	for _, message := range wholeMessages() {
		for range 400 {
			text, damages := paste.AtRandom(random, message.text)
			if got := names(scan(t, text)); !slices.Equal(got, message.want) {
				t.Errorf("with %q, found %q and not %q in\n%s", damages, got, message.want, text)
				break
			}
		}
	}
}

func isPartOf(part, whole triage.Finding, endsUnmarked bool) bool {
	// Nothing shows whether a name that ends the paste is whole.
	if part.Source == violation.Kubelet && part.Cut && endsUnmarked {
		return whole.Name() == part.Name() && strings.HasPrefix(strings.Join(whole.Containers, ""), strings.Join(part.Containers, ""))
	}
	return whole.Name() == part.Name() && !slices.ContainsFunc(part.Containers, func(name string) bool { return !slices.Contains(whole.Containers, name) })
}

func TestCutMessagesInventNothing(t *testing.T) {
messages:
	for _, message := range wholeMessages() {
		whole := scan(t, message.text)
		for length := range len(message.text) {
			for _, ending := range []string{"...", "", "…\n\nWhat (if anything) does \"this\" mean [1]?"} {
				for _, part := range scan(t, message.text[:length]+ending) {
					isPart := func(other triage.Finding) bool { return isPartOf(part, other, ending == "") }
					if !slices.ContainsFunc(whole, isPart) && (part.Rule != violation.Unknown || !part.Cut) {
						t.Errorf("found %s in %q", part.String(), message.text[:length]+ending)
						continue messages
					}
				}
			}
		}
	}
}

func TestPastes(t *testing.T) {
	const labelled = `Warning: existing pods in namespace "app" violate the new PodSecurity enforce level "baseline:v1.30"` + "\n"
	for name, one := range map[string]example{
		"cut in a name":            {psa + escalates[:60] + "...", []string{"psa/allowPrivilegeEscalation set-up (cut)"}},
		"cut in a reason":          {psa + nonRoot + ", seccompPro...", []string{"psa/runAsNonRoot web (cut)"}},
		"cut after a first word":   {psa + escalates + ", runAsNonRoot !…", []string{"psa/allowPrivilegeEscalation set-up,web (cut)", "psa/runAsNonRoot (cut)"}},
		"cut before the list":      {psa + "...", []string{"psa/unknown (cut)"}},
		"cut by a column":          {psa + nonRoot[:42] + "\nWarning  FailedCreate  " + psa + escalates[:75], []string{"psa/allowPrivilegeEscalation set-up,web (cut)", "psa/runAsNonRoot (cut)"}},
		"cut, and whole elsewhere": {psa + escalates[:60] + "...\n" + psa + escalates, []string{"psa/allowPrivilegeEscalation set-up,web"}},
		"no opening":               {"I get " + nonRoot + " and no pod.", []string{"psa/runAsNonRoot web (cut)"}},
		"no reason":                {"..." + escalates[40:] + ", " + nonRoot, []string{"psa/allowPrivilegeEscalation (cut)", "psa/runAsNonRoot web (cut)"}},
		"a bulleted list":          {psa + "\n- " + escalates + "\n- " + nonRoot, []string{"psa/allowPrivilegeEscalation set-up,web", "psa/runAsNonRoot web"}},
		"no quotes":                {strings.ReplaceAll(psa+escalates, `"`, ""), []string{"psa/allowPrivilegeEscalation set-up,web"}},
		"single quotes":            {strings.ReplaceAll(psa+escalates, `"`, "'"), []string{"psa/allowPrivilegeEscalation set-up,web"}},
		"prose after the list":     {psa + nonRoot + ", privileged containers (like ours) are fine", []string{"psa/runAsNonRoot web"}},
		"a new reason":             {psa + `new rule (container "web" must not), ` + nonRoot, []string{"psa/runAsNonRoot web", "psa/unknown web"}},
		"the warning of 1.22":      {`would violate "latest" version of "baseline" PodSecurity profile: host namespaces (hostPID=true)`, []string{"psa/hostNamespaces"}},
		"a new label":              {labelled + "Warning: a-1: seccompProfile\nWarning: b (and 1 other pod): hostPort, privileged", []string{"psa/hostPorts", "psa/privileged", "psa/seccompProfile_baseline"}},
		"procMount from 1.35":      {psa + escalates + `, procMount (container "web" must not set securityContext.procMount to "Unmasked")`, []string{"psa/allowPrivilegeEscalation set-up,web", "psa/procMount_restricted web"}},

		"a cut list of SCCs":    {scc + "[" + anyUID + ", provider restr...", []string{"scc/unknown (cut)"}},
		"SCCs left out":         {scc + "[" + anyUID + ", ..., " + badUID + ", ...]", []string{"scc/runAsUser (cut)"}},
		"one SCC's error":       {scc + badUID, []string{"scc/runAsUser"}},
		"the end of an SCC's":   {"..." + badUID + "]", []string{"scc/runAsUser (cut)"}},
		"no PSP at all":         {refused + "no providers available to validate pod request", []string{"psp/none-usable"}},
		"a policy's warning":    {"Warning: Validation failed for ValidatingAdmissionPolicy 'a' with binding 'b': no", []string{"vap/a"}},
		"a broken policy":       {refused + "ValidatingAdmissionPolicy 'a' denied request: failed to configure binding: no params", nil},
		"constraints on a line": {gatekeeper + "[a] no good [second-one] allowed: [one-repo] only", []string{"gatekeeper/a", "gatekeeper/second-one"}},
		"a constraint warns":    {"Warning: [must-have-owner] you must provide labels\nWarning: [pool-1] is slow", []string{"gatekeeper/must-have-owner"}},
		"an audited constraint": {`{"event_type":"violation_audited","constraint_name":"a-b"}` + "\n" + `{"event_type":"constraint_added","constraint_name":"c"}`, []string{"gatekeeper/a-b"}},
		"Kyverno quotes PSA": {
			kyverno + "pss:\n  baseline: |\n    Validation rule 'baseline' failed. It violates PodSecurity \"baseline:latest\": ({Allowed:false ForbiddenReason:host namespaces})",
			[]string{"kyverno/pss/baseline"},
		},
		"Kyverno on one line": {
			strings.Join(strings.Fields(kyverno+"a-b: c-d: 'validation error: x' e-f: g-h: must have a label i-j: 'validation error: y'"), " "),
			[]string{"kyverno/a-b/c-d", "kyverno/e-f/g-h", "kyverno/e-f/i-j"},
		},
		"Kyverno's spaced rule": {kyverno + "labels:\n  Check for owner: 'validation error: x'\nError: exit status 1", []string{"kyverno/labels/Check for owner"}},
		"Kyverno with CEL":      {`admission webhook "vpol.validate.kyverno.svc-fail" denied the request: Policy a-b failed: x; Policy c failed: y`, []string{"kyverno/a-b", "kyverno/c"}},
		"Kyverno's event":       {"Warning  PolicyViolation  policy no-root/check-user fail: validation error: x", []string{"kyverno/no-root/check-user"}},

		"AppArmor":                   {"Message: Cannot enforce AppArmor: AppArmor is not enabled on the host", []string{"kubelet/appArmor"}},
		"a uid of 0":                 {"Error: container's runAsUser breaks non-root policy", []string{"kubelet/runAsNonRoot"}},
		"a dash made long":           {"invalid value provided for —profile flag", []string{"cis/profile"}},
		"an old kernel":              {"avc: denied { write } for pid=1 comm=x" + contexts + "dir\nThat is all.", []string{"selinux/container_t:var_lib_t:dir:write"}},
		"ausearch -i":                {strings.NewReplacer("1718102260.731:902):", "06/11/2024 10:37:40.731:902) :", "-13", "EACCES(Permission denied)", `"`, "").Replace(eacces + "\n" + avc), wholeMessages()[11].want},
		"an EACCES with its AVC":     {"open /srv/data.db: permission denied\n" + avc, wholeMessages()[11].want},
		"an EACCES with its call":    {eacces + "\nstore: open /etc/x: permission denied", []string{"selinux/silent-denial"}},
		"an EACCES with another AVC": {"listen tcp :80: bind: permission denied\n" + avc, append([]string{"runtime/permissionDenied"}, wholeMessages()[11].want...)},
		"a time that looks like 403": {`{"ts":"10:12:48.403","error":"open /x: permission denied"}`, []string{"runtime/permissionDenied"}},

		"a class and then prose":     {"avc: denied { write } for pid=1 comm=x" + contexts + "file\nsystem is up", []string{"selinux/container_t:var_lib_t:file:write"}},
		"JSON in a constraint":       {gatekeeper + "[a] not allowed:\n{\"privileged\": true}\n[b] no\n[me@host ~]$ ls\n[c-d] e", []string{"gatekeeper/a", "gatekeeper/b"}},
		"the margin of stern":        {"web-7d9c5-x2x4k main hello\nweb-7d9c5-x2x4k main " + psa + nonRoot[:9] + "\nweb-7d9c5-x2x4k main " + nonRoot[9:], []string{"psa/runAsNonRoot web"}},
		"Kyverno's event quotes PSA": {"policy a/b fail: Validation rule 'b' failed. It violates PodSecurity \"restricted:latest\": " + nonRoot, []string{"kyverno/a/b"}},
		"Ruby":                       {"Permission denied @ rb_sysopen - /x\nin `initialize': Read-only file system @ rb_sysopen - /y", []string{"runtime/readOnlyRootFilesystem"}},
		"Node":                       {"Error: listen EACCES: permission denied 0.0.0.0:80", []string{"runtime/permissionDenied"}},
		"Apache":                     {"(13)Permission denied: AH00072: make_sock: could not bind to address [::]:80", []string{"runtime/permissionDenied"}},
		"gosu":                       {`error: failed switching to "redis": operation not permitted`, []string{"runtime/operationNotPermitted"}},

		"an aside":                 {"We cannot write to the root (read-only file system), as we want.", nil},
		"prose about a level":      {"With baseline:latest: privileged containers are banned. It has runAsNonRoot and image will be rebuilt.", nil},
		"prose about Pod Security": {`It violates PodSecurity "restricted:latest" somehow. We set privileged (for now), and seccompProfile (pod level).`, nil},
		"prose about errors":       {"The mount is a read-only file system, and I get permission denied\nto open /etc/x. No avc: denied { read } is logged.", nil},
		"a manifest":               {"securityContext:\n  privileged: true\n  seccompProfile: {type: RuntimeDefault}\nports: [{hostPort: 80}]", nil},
		"RBAC":                     {`pods is forbidden: User "a" cannot list resource "pods" in API group "" in the namespace "b"`, nil},
		"another webhook":          {`admission webhook "validate.nginx.ingress.kubernetes.io" denied the request: host "a" is already defined`, []string{"webhook/validate.nginx.ingress.kubernetes.io"}},
		"a webhook that is down":   {`failed calling webhook "validation.gatekeeper.sh": connection refused`, nil},
		"another fatal line":       {`level=fatal msg="starting kubernetes: preparing server: no token"`, nil},
		"a kubeconfig":             {`error: error loading config file "/etc/rancher/rke2/rke2.yaml": open /etc/rancher/rke2/rke2.yaml: permission denied`, nil},
		"nothing":                  {"", nil},
	} {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(names(scan(t, one.text))).To(ConsistOf(one.want)) })
	}
}

func TestTheMessageIsRestoredAndCited(t *testing.T) {
	message := psa + escalates + ", " + nonRoot
	text := "Hello.\r\n\r\n> Error creating: " + message[:70] + "\r\n> " + message[70:131] + "\r\n> " + message[131:] + "\r\nBye."
	NewWithT(t).Expect(scan(t, text)).To(HaveEach(And(HaveField("Message", message), HaveField("Line", 3), HaveField("EndLine", 5))))
}

func TestADenialCountsAsEnforcedIfItEverWas(t *testing.T) {
	text := strings.NewReplacer("permissive=0", "permissive=1", ":902", ":901").Replace(avc) + "\n" + avc
	NewWithT(t).Expect(scan(t, text)).To(HaveEach(And(HaveField("Enforced", HaveValue(BeTrue())), HaveField("Line", 2))))
}

func TestEveryRuleIsExplained(t *testing.T) {
	for _, source := range rules.Sources() {
		for _, rule := range rules.RuleIDs(source) {
			NewWithT(t).Expect(rules.Explain(violation.Violation{Source: source, Rule: rule})).To(MatchRegexp(`^\w.{25,}\w\.$`), rule)
		}
	}
}

const noise = `2025-06-02T10:12:48.390114752Z stderr F {"level":"info","msg":"polling the policy of a provider","repo":"app/site-config"}` + "\n"

func TestMessagesAreFoundAcrossWindows(t *testing.T) {
	const count = 6000
	for name, separator := range map[string]string{"on lines": "\n", "on one line": " "} {
		var text strings.Builder
		for i := range count {
			message := psa + strings.Replace(nonRoot, "web", fmt.Sprint("c", i), 1)
			text.WriteString(strings.ReplaceAll(noise+message[:100]+"\n"+message[100:]+"\n", "\n", separator))
		}
		findings := scan(t, text.String())
		NewWithT(t).Expect(findings).To(HaveLen(count), name)
		NewWithT(t).Expect(slices.ContainsFunc(findings, func(finding triage.Finding) bool { return finding.Cut })).To(BeFalse(), name)
	}
}

func TestEventsStayWholeInALongAuditLog(t *testing.T) {
	var text strings.Builder
	text.WriteString(avc + "\n")
	for i := range 3000 {
		text.WriteString(strings.ReplaceAll(avc+"\n"+eacces+"\n", ":902", fmt.Sprint(":", 1000+i)))
	}
	NewWithT(t).Expect(names(scan(t, text.String()))).To(Equal(wholeMessages()[11].want))
}

func TestALiveSourceIsReportedBeforeItEnds(t *testing.T) {
	g := NewWithT(t)
	early := make(chan triage.Message, 10)
	source, input := io.Pipe()
	defer input.Close()
	go func() { _, _ = triage.Scan(source, func(message triage.Message) { early <- message }) }()
	g.Expect(io.WriteString(input, psa+nonRoot+"\n")).Error().NotTo(HaveOccurred())
	g.Eventually(early, time.Minute).Should(Receive(HaveField("Text", psa+nonRoot)))
}

func FuzzScan(f *testing.F) {
	for _, message := range wholeMessages() {
		f.Add(message.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, finding := range scan(t, text) {
			NewWithT(t).Expect(finding).To(And(HaveField("Line", BeNumerically(">", 0)), HaveField("Rule", Not(BeEmpty())), HaveField("Explanation", Not(BeEmpty()))))
		}
	})
}

func BenchmarkScan(b *testing.B) {
	text := strings.Repeat(strings.Repeat(noise, 99)+psa+escalates+"\n", 800)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		scan(b, text)
	}
}

func recordsOnOneLine(count int) string {
	var line strings.Builder
	for i := range count {
		fmt.Fprintf(&line, `{"level": "error", "msg": "open /var/x%d: read-only file system"},`, i)
	}
	return line.String()
}

func TestARecordOnALongLineIsReadByItself(t *testing.T) {
	found, err := triage.Scan(strings.NewReader(recordsOnOneLine(2000)), nil)
	NewWithT(t).Expect(found.Findings(), err).To(ConsistOf(HaveField("Message", `{"level": "error", "msg": "open /var/x0: read-only file system"}`)))
}

func BenchmarkScanOfOneLine(b *testing.B) {
	for _, count := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			text := recordsOnOneLine(count)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				scan(b, text)
			}
		})
	}
}
