package runtime

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Attempt is what a program was doing, as far as its error says. At most one of Path, Port and Capabilities is set.
type Attempt struct {
	Path string
	// Writes is set unless the program may only have read Path. MakesFolder is set if it makes a folder of that very name each time.
	Writes, MakesFolder bool
	// Port is one that only root may listen on.
	Port int
	// Capabilities has all that the step needs, though the program stopped at the first call that was refused.
	Capabilities []corev1.Capability
}

// FirstOpenPort is the lowest port that any user may listen on, by the kernel's default.
const FirstOpenPort = 1024

var (
	portPattern = regexp.MustCompile(`(?i)(?:bind|listen|make_sock).*?(?:(?:\.\d+|[\]*: ]):|port[ :=]*|', )(\d{1,5})\b`)
	// These two find the ends of the field that holds the error, in a line of JSON or logfmt.
	fieldStartPattern = regexp.MustCompile(`^.*(?:", ?"\w+": ?|\b(?:msg|err|error)=)`)
	fieldEndPattern   = regexp.MustCompile(`(?:"[,}]| \w+=).*`)
	// The name of the group that matches has the capabilities that the step needs, with two underscores between them.
	// A change of user sets the groups too, and the legacy iptables talks to the kernel through a raw socket.
	callPattern = regexp.MustCompile(`(?i)(?P<CHOWN>chown|chgrp|ownership)|(?P<FOWNER>chmod|changing permissions)|` +
		`(?P<SETGID__SETUID>set(?:re|res|e)?[ug]id|(?:set ?|init)groups|switching to)|(?P<SYS_CHROOT>chroot)|(?P<MKNOD>mknod)|` +
		`(?P<NET_RAW>\bping\b|raw socket|icmp|SOCK_RAW)|(?P<NET_ADMIN__NET_RAW>(?:ip6?tables.*)?initialize ip6?tables table)|` +
		`(?P<NET_ADMIN>rtnetlink|ip6?tables|SO_MARK|SIOCS)|(?P<IPC_LOCK>mlock)|` +
		`(?P<SYS_RESOURCE>setrlimit|ulimit)|(?P<SYS_PTRACE>ptrace)`)
	writePattern  = regexp.MustCompile(`(?i)mkdir|makedirs|creat|writ|touch|rename|remove|unlink|symlink|bind|\.(?:pid|log|lock)\b`)
	folderPattern = regexp.MustCompile(`(?i)mkdir|makedirs|(?:creat|mak)(?:e|ing)[ _]?(?:(?:an?|the) )?(?:\w+ )?(?:director|folder|dirs?\b)`)
	// A temporary folder has another name at each start.
	temporaryPattern  = regexp.MustCompile(`(?i)mkd?temp|temp(?:orary)? ?dir`)
	randomNamePattern = regexp.MustCompile(`XXX|\d{5}|[\da-f]{8}`)
	execPattern       = regexp.MustCompile(`(?i)\bexec(?:ve)?\b`)
	wholePathPattern  = regexp.MustCompile(`^` + absolutePath + `$`)
	kernelPattern     = regexp.MustCompile(`^/(?:proc|sys|dev)(?:/|$)`)
)

// AttemptOf reads a violation's message. It returns the zero Attempt if that says too little.
func AttemptOf(v violation.Violation) Attempt {
	errno := errnoPattern.FindStringSubmatchIndex(v.Message)
	switch {
	case v.Rule == ReadOnly && lacksTemporaryFolder(v.Message):
		return Attempt{Path: "/tmp/temporary", Writes: true}
	case v.Rule == Denied && deniedPathIn(v.Message) != "":
		return attemptOn(deniedPathIn(v.Message), "", false)
	case errno == nil, v.Rule == NoExec:
		return Attempt{}
	}
	before := withoutRequest(fieldStartPattern.ReplaceAllString(v.Message[:errno[2]], ""))
	after := withoutRequest(fieldEndPattern.ReplaceAllString(v.Message[errno[3]:], ""))
	said := before + after
	switch port := portPattern.FindStringSubmatch(said); {
	case v.Rule == NotPermitted:
		return Attempt{Capabilities: capabilitiesFor(said)}
	case execPattern.MatchString(said):
		return Attempt{}
	case v.Rule == Denied && port != nil:
		if number, _ := strconv.Atoi(port[1]); number < FirstOpenPort {
			return Attempt{Port: number}
		}
		return Attempt{}
	}
	return attemptOn(deniedFile(before, after), said, v.Rule == ReadOnly)
}

// attemptOn tells from the error's words what the program did to a file.
func attemptOn(file, said string, isWrite bool) Attempt {
	file = path.Clean(file)
	if !wholePathPattern.MatchString(file) || kernelPattern.MatchString(file) {
		return Attempt{}
	}
	// A word in a path says nothing of the call.
	words := pathPattern.ReplaceAllString(said, " ")
	isFolder := folderPattern.MatchString(words)
	isTemporary := temporaryPattern.MatchString(words)
	return Attempt{
		Path:        file,
		Writes:      isWrite || isFolder || isTemporary || writePattern.MatchString(words+path.Ext(file)),
		MakesFolder: isFolder && !isTemporary && !randomNamePattern.MatchString(path.Base(file)),
	}
}

// Key is the same for attempts that one remedy would mend.
func (a Attempt) Key() string {
	return fmt.Sprint(cmp.Or(a.MountPoint(), a.Folder(), a.Path), " ", a.Port, " ", a.Capabilities)
}

func capabilitiesFor(said string) (needed []corev1.Capability) {
	for i, words := range callPattern.FindStringSubmatch(said) {
		if i > 0 && words != "" {
			for name := range strings.SplitSeq(callPattern.SubexpNames()[i], "__") {
				needed = append(needed, corev1.Capability(name))
			}
		}
	}
	return needed
}

// NameCapabilities returns, for example, "the capability CHOWN" or "the capabilities SETGID and SETUID".
func (a Attempt) NameCapabilities() string {
	var names []string
	for _, one := range a.Capabilities {
		names = append(names, string(one))
	}
	if len(names) == 1 {
		return "the capability " + names[0]
	}
	return "the capabilities " + strings.Join(names, " and ")
}
