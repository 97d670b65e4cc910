package runtime

import (
	"path"
	"regexp"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Attempt is what a program was doing, as far as its error says. At most one of Path, Port and Capability is set.
type Attempt struct {
	Path string
	// Writes is set unless the program may only have read Path. MakesFolder is set if Path is to be a folder.
	Writes, MakesFolder bool
	// Port is one that only root may listen on.
	Port       int
	Capability corev1.Capability
}

// FirstOpenPort is the lowest port that any user may listen on, by the kernel's default.
const FirstOpenPort = 1024

var (
	// The first group of pathPattern is set for a place in the program's source.
	pathPattern   = regexp.MustCompile(`(?:(\b(?:at|in|File) "?)|^|[\s'"‘(=:\x60])(/[\w.@+-][\w.@+/-]*)`)
	portPattern   = regexp.MustCompile(`(?i)(?:bind|listen|make_sock).*?(?:[\d\]: ]:|port[ :=]*|', )(\d{1,5})\b`)
	writePattern  = regexp.MustCompile(`(?i)mkdir|makedirs|creat|writ|touch|rename|remove|unlink|symlink|\.(?:pid|log|lock)\b`)
	folderPattern = regexp.MustCompile(`(?i)mkdir|makedirs|director`)
	execPattern   = regexp.MustCompile(`(?i)\bexec(?:ve)?\b`)
	kernelPattern = regexp.MustCompile(`^/(?:proc|sys|dev)(?:/|$)`)
)

// AttemptOf reads a violation's message. It returns the zero Attempt if that says too little.
func AttemptOf(v violation.Violation) Attempt {
	switch port := portPattern.FindStringSubmatch(v.Message); {
	case v.Rule == NotPermitted:
		return Attempt{Capability: capabilityFor(v.Message)}
	case v.Rule == NoExec, execPattern.MatchString(v.Message):
		return Attempt{}
	case v.Rule == ReadOnly && lacksTemporaryFolder(v.Message):
		return Attempt{Path: "/tmp/temporary", Writes: true}
	case v.Rule == Denied && port != nil:
		if number, _ := strconv.Atoi(port[1]); number < FirstOpenPort {
			return Attempt{Port: number}
		}
		return Attempt{}
	}
	var file string
	// A shell puts its script's name first.
	for _, match := range pathPattern.FindAllStringSubmatch(v.Message, -1) {
		if match[1] == "" {
			file = path.Clean(match[2])
		}
	}
	if file == "" || kernelPattern.MatchString(file) {
		return Attempt{}
	}
	return Attempt{Path: file, Writes: v.Rule == ReadOnly || writePattern.MatchString(v.Message), MakesFolder: folderPattern.MatchString(v.Message)}
}

func capabilityFor(message string) corev1.Capability {
	for _, known := range []struct {
		capability corev1.Capability
		words      string
	}{
		{"CHOWN", `chown|chgrp|ownership`},
		{"FOWNER", `chmod|changing permissions`},
		{"SETGID", `set(?:re|res|e)?gid|(?:set|init)groups|switching to`},
		{"SETUID", `set(?:re|res|e)?uid`},
		{"SYS_CHROOT", `chroot`},
		{"MKNOD", `mknod`},
		{"NET_RAW", `\bping\b|raw socket|icmp|SOCK_RAW`},
		{"NET_ADMIN", `rtnetlink|iptables|SO_MARK|SIOCS`},
		{"IPC_LOCK", `mlock`},
		{"SYS_RESOURCE", `setrlimit|ulimit`},
		{"SYS_PTRACE", `ptrace`},
	} {
		if regexp.MustCompile("(?i)" + known.words).MatchString(message) {
			return known.capability
		}
	}
	return ""
}

// systemFolderPattern matches the folders that an image cannot do without.
var systemFolderPattern = regexp.MustCompile(`^/(?:|etc|home|opt|srv|var|var/lib|(?:usr/)?(?:local/)?(?:s?bin|lib(?:64)?|share)|usr|usr/local)$`)

// Folder returns where a volume would make Path writable, or "" if it would hide a folder of the system.
func (a Attempt) Folder() string {
	switch {
	case a.Path == "":
		return ""
	case !systemFolderPattern.MatchString(path.Dir(a.Path)):
		return path.Dir(a.Path)
	case a.MakesFolder && !systemFolderPattern.MatchString(a.Path):
		return a.Path
	default:
		return ""
	}
}
