package selinux_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const (
	contexts = "scontext=system_u:system_r:container_t:s0:c1,c2 tcontext=system_u:object_r:cert_t:s0 tclass=file"
	denial   = `avc:  denied  { read } for  pid=7 comm="app" name="key" dev="vda" ino=9 ` + contexts
	stamp    = "audit(1700000000.100:42): "
	eacces   = `arch=c000003e syscall=257 success=no exit=-13 pid=7 uid=976 ses=3 comm="app" subj=system_u:system_r:container_t:s0:c1,c2 key="access"`
)

func rulesOf(found []violation.Violation) []string {
	rules := []string{}
	for _, one := range found {
		rules = append(rules, one.Rule)
	}
	return rules
}

func TestADenialInEachFormOfTheLog(t *testing.T) {
	for form, text := range map[string]string{
		"raw":      "type=AVC msg=" + stamp + denial + " permissive=0",
		"enriched": "node=a type=AVC msg=" + stamp + denial + " permissive=0\x1dAUID=\"unset\" tclass=dir",
		"ausearch -i": "----\ntype=AVC msg=audit(11/14/2023 22:13:20.100:42) : avc:  denied  { read } for  pid=7 comm=my app name=key " +
			contexts + " permissive=0 \r\n",
		"dmesg":          "[   12.345678] audit: type=1400 " + stamp + denial + " permissive=0",
		"journal":        "Nov 14 22:13:20 a audit[7]: AVC " + denial + " permissive=0",
		"bare":           strings.Join(strings.Fields(denial), " "),
		"user's":         "type=USER_AVC msg=" + stamp + "pid=1 subj=system_u:system_r:init_t:s0 msg='" + denial + " permissive=0'",
		"with a call":    "type=SYSCALL msg=" + stamp + eacces + "\ntype=CWD msg=audit(1700000000.100:43): cwd=\"/\"\ntype=AVC msg=" + stamp + denial,
		"journal's call": "a audit[7]: AVC " + denial + "\na audit[7]: SYSCALL " + eacces,
	} {
		NewWithT(t).Expect(selinux.FromAudit(text)).To(HaveExactElements(And(
			HaveField("Source", violation.SELinux), HaveField("Rule", "container_t:cert_t:file:read"),
			HaveField("Enforced", HaveValue(BeTrue())), HaveField("Message", ContainSubstring("tclass=file")),
		)), form)
	}
}

func TestWhatCountsInAnAuditLog(t *testing.T) {
	avc := "type=AVC msg=" + stamp
	call := "type=SYSCALL msg=" + stamp
	for text, want := range map[string][]string{
		avc + strings.Replace(denial, "read", "read open", 1):    {"container_t:cert_t:file:open", "container_t:cert_t:file:read"},
		avc + strings.Replace(denial, "denied", "granted", 1):    {},
		avc + `apparmor="DENIED" operation="open" profile="app"`: {},
		avc + denial[:70]: {violation.Unknown},
		call + eacces:     {selinux.SilentDenial},
		call + strings.Replace(eacces, "-13", "EACCES(Permission denied)", 1):  {selinux.SilentDenial},
		call + strings.Replace(eacces, "-13", "-130", 1):                       {},
		call + strings.Replace(eacces, "container_t", "spc_t", 1):              {},
		call + eacces + "\ntype=AVC msg=audit(1700000000.100:41): " + denial:   {"container_t:cert_t:file:read", selinux.SilentDenial},
		"SELinux denied the container access, so permission denied was logged": {},
	} {
		NewWithT(t).Expect(rulesOf(selinux.FromAudit(text))).To(Equal(want), text)
	}
}

func TestEnforcedWinsOverLogged(t *testing.T) {
	g := NewWithT(t)
	logged := "type=AVC msg=" + stamp + denial + " permissive=1\n"
	oldKernel := "type=AVC msg=" + stamp + denial + "\ntype=SYSCALL msg=" + stamp + "success=yes exit=3"
	for _, text := range []string{logged, oldKernel} {
		g.Expect(selinux.FromAudit(text)).To(HaveExactElements(HaveField("Enforced", HaveValue(BeFalse()))))
	}
	g.Expect(selinux.FromAudit(logged + denial + " permissive=0")).To(HaveExactElements(HaveField("Enforced", HaveValue(BeTrue()))))
}

func TestOnlyUnquotedStringsAreHexadecimal(t *testing.T) {
	for text, want := range map[string]string{
		"type=PATH msg=" + stamp + "item=0 name=2F6D792066696C65 inode=12":                 "/my file",
		"type=PATH msg=" + stamp + `item=0 name="CAFE" inode=12`:                           "CAFE",
		"type=PATH msg=audit(11/14/2023 22:13:20.100:42) : item=0 name=CAFE inode=12":      "CAFE",
		"type=PATH msg=audit(11/14/2023 22:13:20.100:42) : item=0 name=/my file inode=12 ": "/my file",
	} {
		NewWithT(t).Expect(selinux.ParseAudit(text)[0].Path().Fields).To(And(HaveKeyWithValue("name", want), HaveKeyWithValue("inode", "12")), text)
	}
}

func TestTheAuditRecordsOfRealReports(t *testing.T) {
	g := NewWithT(t)
	read := func(parts ...string) []byte {
		text, err := os.ReadFile(testenv.Shared(t, parts...))
		g.Expect(err).NotTo(HaveOccurred())
		return text
	}
	g.Expect(rulesOf(selinux.FromAudit(string(read("reports", "kubeadm-215.txt"))))).To(ConsistOf("container_t:cert_t:file:open", "container_t:cert_t:file:read"))
	g.Expect(rulesOf(selinux.FromAudit(string(read("reports", "rke2-1494.txt"))))).To(ConsistOf(selinux.SilentDenial))
	for _, name := range []string{"selinux-01-audit-log", "selinux-03-dmesg-and-journal", "selinux-04-silent-denial"} {
		var labelled struct{ Violations []violation.Violation }
		g.Expect(json.Unmarshal(read("cases", name, "expected.json"), &labelled)).To(Succeed())
		// The parser takes whole lines.
		unwrapped := strings.ReplaceAll(string(read("cases", name, "input.txt")), "\n  ", " ")
		g.Expect(rulesOf(selinux.FromAudit(unwrapped))).To(ConsistOf(rulesOf(labelled.Violations)), name)
	}
}
