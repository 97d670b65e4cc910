package selinux

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

// The types of containers that every policy has.
const (
	Container = "container_t"
	LogReader = "container_logreader_t"
)

// Access is what a denial's record says that a process tried. For a silent denial, it has no Target, Class or Permission.
type Access struct {
	Domain, Target, Class, Permission string
	// TargetLevel is such as s0:c1,c2.
	TargetLevel string
	// Path is the file's whole path, or only its name, or empty.
	Path, Program, User string
	// IsContainer is set for a process that a container runtime has given categories.
	IsContainer bool
}

// AccessOf reads a violation's record.
func AccessOf(v violation.Violation) Access {
	event := slices.Concat(ParseAudit(v.Message)...)
	call := event.Record("SYSCALL").Fields
	fields := event.Record("AVC").Fields
	context := cmp.Or(fields["scontext"], call["subj"])
	access := Access{
		Domain: contextType(context), Target: contextType(fields["tcontext"]), Class: fields["tclass"], TargetLevel: levelOf(fields["tcontext"]),
		Path: cmp.Or(fields["path"], fields["name"], event.Path().Fields["name"]), Program: cmp.Or(fields["comm"], call["comm"]), User: call["uid"],
	}
	access.IsContainer = access.Domain == Container || strings.Contains(levelOf(context), ",") && access.Domain != "spc_t"
	if v.Rule != SilentDenial {
		access.Permission = v.Rule[strings.LastIndex(v.Rule, ":")+1:]
	}
	return access
}

func levelOf(context string) string {
	if parts := strings.SplitN(context, ":", 4); len(parts) == 4 {
		return parts[3]
	}
	return ""
}

// IsIncidental reports whether a silent denial is about a file of the kernel's, which runtimes try and do without.
func (a Access) IsIncidental() bool {
	return a.Permission == "" && (strings.HasPrefix(path.Clean(a.Path), "/sys/") || strings.HasPrefix(path.Clean(a.Path), "/proc/"))
}

// OnlyReads reports whether the access leaves its target as it is.
func (a Access) OnlyReads() bool {
	return slices.Contains([]string{"read", "open", "getattr", "search", "watch", "map", "ioctl", "lock", "execute", "execute_no_trans"}, a.Permission)
}

// RemedyFor returns the narrowest type that may make the access. It has no Apply if there is none but spc_t.
func RemedyFor(v violation.Violation) remedy.Remedy {
	access := AccessOf(v)
	if access.Domain != Container || !access.OnlyReads() || !strings.HasSuffix(access.Target, "_log_t") {
		return remedy.Remedy{}
	}
	return remedy.Remedy{
		Summary:   "run as the SELinux type " + LogReader,
		GivesAway: "it may read every log that it has mounted, and Pod Security allows that type only at the level privileged",
		Apply: remedy.InContainers(func(c *corev1.SecurityContext) {
			c.SELinuxOptions = cmp.Or(c.SELinuxOptions, &corev1.SELinuxOptions{})
			c.SELinuxOptions.Type = LogReader
		}),
	}
}
