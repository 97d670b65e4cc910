// Package selinux reads SELinux denials from the kernel's audit records.
package selinux

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// SilentDenial is the rule for EACCES in a confined process that no AVC explains. It is a suspicion, since file modes
// give the same error.
const SilentDenial = "silent-denial"

var deniedPattern = regexp.MustCompile(`\bavc: +denied +\{([^}]*)\}`)

// FromAudit reads audit records in any of their forms.
func FromAudit(text string) []violation.Violation {
	var found []violation.Violation
	for _, event := range ParseAudit(text) {
		found = slices.Concat(found, event.Denials(), event.SilentDenial())
	}
	return violation.Set(found)
}

// Denials returns a violation for each permission that an AVC of the event denies.
func (e AuditEvent) Denials() []violation.Violation {
	var found []violation.Violation
	for _, record := range e {
		denied := deniedPattern.FindStringSubmatch(record.Line)
		if denied == nil || record.Type != "AVC" && record.Type != "USER_AVC" {
			continue
		}
		one := violation.Violation{Source: violation.SELinux, Rule: violation.Unknown, Message: record.Line, Enforced: new(e.enforced(record))}
		parts := []string{contextType(record.Fields["scontext"]), contextType(record.Fields["tcontext"]), record.Fields["tclass"]}
		permissions := strings.Fields(denied[1])
		if slices.Contains(parts, "") || len(permissions) == 0 {
			found = append(found, one)
			continue
		}
		for _, permission := range permissions {
			one.Rule = strings.Join(parts, ":") + ":" + permission
			found = append(found, one)
		}
	}
	return found
}

// enforced reports whether a denial was enforced. An old kernel does not say, so then it checks whether the system call failed.
func (e AuditEvent) enforced(avc AuditRecord) bool {
	if permissive, given := avc.Fields["permissive"]; given {
		return permissive != "1"
	}
	return e.Record("SYSCALL").Fields["success"] != "yes"
}

// IsEACCES reports whether the event is a system call that failed with "permission denied".
func (e AuditEvent) IsEACCES() bool {
	exit := e.Record("SYSCALL").Fields["exit"]
	return exit == "-13" || strings.HasPrefix(exit, "EACCES") || strings.HasPrefix(exit, "-13(")
}

// Path returns the record of the file that the system call was about. A call that creates a file also has a record for the folder.
func (e AuditEvent) Path() AuditRecord {
	var chosen AuditRecord
	for _, record := range e {
		if record.Type == "PATH" && (chosen.Type == "" || record.Fields["nametype"]+record.Fields["objtype"] == "CREATE") {
			chosen = record
		}
	}
	return chosen
}

// SilentDenial returns a violation if a confined process got EACCES and the event has no AVC.
func (e AuditEvent) SilentDenial() []violation.Violation {
	unconfined := []string{"", "spc_t", "unconfined_t", "unconfined_service_t", "kernel_t", "container_runtime_t", "dockerd_t", "kubelet_t"}
	if !e.IsEACCES() || len(e.Denials()) > 0 || slices.Contains(unconfined, contextType(e.Record("SYSCALL").Fields["subj"])) {
		return nil
	}
	return []violation.Violation{{Source: violation.SELinux, Rule: SilentDenial, Message: e.Text("SYSCALL", "PATH")}}
}

// contextType returns the type of user:role:type:level, or "" for any other text.
func contextType(context string) string {
	if parts := strings.Split(context, ":"); len(parts) >= 3 {
		return parts[2]
	}
	return ""
}

// Explain says in a sentence what a denial means.
func Explain(v violation.Violation) string {
	parts := strings.Split(v.Rule, ":")
	if len(parts) != 4 {
		return "A confined process got EACCES and no AVC was logged, so either a dontaudit rule hides a denial or the file's modes forbid it."
	}
	verb := "denied"
	if v.IsOnlyLogged() {
		verb = "is permissive, and would have denied"
	}
	return fmt.Sprintf("SELinux %s a process of the type %s the permission %s on a %s of the type %s.", verb, parts[0], parts[3], parts[2], parts[1])
}
