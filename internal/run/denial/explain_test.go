package denial

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
)

const (
	confined = "system_u:system_r:container_t:s0:c1,c2"
	certRead = "container_t:cert_t:file:read"
)

func eacces(serial int, path string) string {
	return fmt.Sprintf("type=SYSCALL msg=audit(1.0:%d): success=no exit=-13 uid=976 ses=3 subj=%s\ntype=PATH msg=audit(1.0:%[1]d): name=%[3]q\n", serial, confined, path)
}

func avc(serial, permissive int) string {
	return fmt.Sprintf("type=AVC msg=audit(1.0:%d): avc:  denied  { read } scontext=%s tcontext=u:r:cert_t:s0 tclass=file permissive=%d\n", serial, confined, permissive)
}

func tied(records string) []tiedEvent {
	return tie(cluster.AuditFeed{Records: records, Sessions: map[string]cluster.AuditedContainer{
		"3": {Pod: "ours", Name: "app", Context: confined}, "4": {Pod: "other", Name: "app", Context: "system_u:system_r:container_t:s0:c3,c4"},
	}})
}

func TestAnEventIsTiedByItsSessionOrElseItsCategories(t *testing.T) {
	NewWithT(t).Expect(tied(avc(1, 0) + eacces(1, "/key") + avc(2, 0) + "type=SYSCALL msg=audit(1.0:3): ses=4294967295\n")).To(HaveExactElements(
		HaveField("AuditedContainer", cluster.AuditedContainer{Pod: "ours", Name: "app", Context: confined}),
		HaveField("AuditedContainer", cluster.AuditedContainer{Pod: "ours", Context: confined}),
		HaveField("AuditedContainer", BeZero()),
	))
}

func TestWhatStopsAContainerThatFailed(t *testing.T) {
	const complaint = "open /key: permission denied"
	for name, test := range map[string]struct {
		records, output string
		want            []string
	}{
		"an AVC explains the error":       {avc(1, 0) + eacces(1, "/key"), complaint, []string{certRead}},
		"it dies without a word":          {avc(1, 0) + eacces(1, "/key"), "", []string{certRead}},
		"no AVC":                          {eacces(1, "/key") + eacces(2, "/etc/localtime"), complaint, []string{selinux.SilentDenial}},
		"an AVC about another file":       {avc(1, 0) + eacces(1, "/cert") + eacces(2, "/key"), complaint, []string{certRead, selinux.SilentDenial}},
		"two errors, and one AVC":         {eacces(1, "/cert") + avc(2, 0) + eacces(2, "/key"), "open /cert: permission denied\n" + complaint, []string{certRead, selinux.SilentDenial}},
		"an EACCES that it shrugged off":  {eacces(1, "/etc/localtime"), "no database", nil},
		"a denial that was only logged":   {avc(1, 1), "no database", nil},
		"no system call gave that answer": {"", complaint, []string{"permissionDenied"}},
	} {
		found, silent := explain(tied(test.records), test.output, runtime.FromOutput("app", test.output))
		var rules []string
		for _, one := range found {
			rules = append(rules, one.Rule)
		}
		NewWithT(t).Expect(rules).To(Equal(test.want), name)
		if silent != nil {
			NewWithT(t).Expect(test.output).To(ContainSubstring(silent.Path().Fields["name"]), name)
		}
	}
}

func TestADiagnosisNeedsEvidence(t *testing.T) {
	event := func(records string) selinux.AuditEvent { return selinux.ParseAudit(records)[0] }
	silent := event(eacces(1, "/etc/key"))
	shown := event(avc(1, 0) + eacces(1, "/etc/key"))
	elsewhere := event(avc(1, 0) + eacces(1, "/var/data"))
	for name, test := range map[string]struct {
		shown, permissive selinux.AuditEvent
		want              violation.Cause
	}{
		"shown, and cured":         {shown, nil, violation.HiddenDenial},
		"cured, as far as it got":  {shown, elsewhere, violation.HiddenDenial},
		"cured, but for a sibling": {shown, event(eacces(1, "/etc/other")), violation.HiddenDenial},
		"not cured":                {silent, silent, violation.FileModes},
		"shown, and not cured":     {shown, silent, violation.FileModes},
		"the copies did not fail":  {nil, nil, violation.UnknownCause},
		"another denial":           {elsewhere, nil, violation.UnknownCause},
	} {
		NewWithT(t).Expect(conclude(silent, test.shown, test.permissive)).To(And(HaveField("Cause", test.want), HaveField("Path", "/etc/key")), name)
	}
}

func TestAnErrorAboutNoFileIsNotPutDownToFileModes(t *testing.T) {
	bind := selinux.ParseAudit("type=SYSCALL msg=audit(1.0:1): syscall=49 success=no exit=-13 uid=1000 subj=" + confined)[0]
	NewWithT(t).Expect(conclude(bind, bind, bind)).To(HaveField("Cause", violation.UnknownCause))
}
