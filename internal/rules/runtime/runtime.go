// Package runtime finds, in a container's output, the errors with which the kernel stopped the program.
package runtime

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// errnoPattern matches the C library's text where punctuation or an error number sets it off, as in a program's error line but not in prose.
var errnoPattern = regexp.MustCompile(
	`(?i)(?:: |\(\d+: |\(\d+\)|\[errno \d+\] |errno:? \d+ - |\(|message: \\?")(read-only file system|operation not permitted|permission denied)` +
		`(?:$|[:,;)\\"'\]\t` + "`" + `]| [({]| : '|\.(?: |$)|\s*$| at \S+ line| [@-] | in /| [\d.:]+:\d)`)

// prosePattern matches the same words as prose has them: in parentheses, in lower case, and not after a path.
var prosePattern = regexp.MustCompile(`(?:^|\s)[^/\s]*\s\((?:read-only|operation|permission) `)

// A line is about a system call if it names one, a path, or the address of a socket.
var operationPattern = regexp.MustCompile(`(?i)\b(?:open(?:at)?|create|mkdir|exec(?:ve)?|bind|listen|socket|ch(?:own|mod|dir|root)|` +
	`mount|unlink|rename|remove|write|read|stat|touch|symlink|set(?:re|res|e)?[ug]id|(?:set ?|init)groups|setrlimit|ulimit|capset|ioctl|` +
	`mknod|mlock|mmap|mprotect|dial (?:tcp|udp)[46]?|sendto|setsockopt|l?setxattr|ptrace|unshare|rtnetlink|switching to|` +
	`\w*(?:socket|bind)exception|errno|os error)\b|\(\d+: \)|^\(\d+\): |[\s'"(:]\.?/[\w.]`)

// systemErrorPattern matches the forms in which only a system call's error is printed, so that the line need name no call and no path.
var systemErrorPattern = regexp.MustCompile(`(?:` +
	`\b(?:IOException|FileSystemException: \S+): |\bFileNotFoundException: \S.* \(|` + // Java and .NET
	`\bOs \{ code: \d+, kind: \w+, message: \\?"|` + // Rust
	`(?:\S: line|\b(?:ba|da|a)?sh:|\.sh:) \d+: [^:]+: |` + // shells
	`(?:^|\s)(?:cat|cp|find|install|ln|ls|mkfifo|mktemp|mv|ping6?|rm|rmdir|sed|tar|tee): (?:[^:]+: ){0,2}` +
	`)(?:Read-only file system|Operation not permitted|Permission denied)\b`)

// rootHintPattern matches how BusyBox and iptables print EPERM, though their words are those of EACCES.
var rootHintPattern = regexp.MustCompile(`(?i)permission denied\.? \((?:are you root\?|you must be root)\)`)

// deniedPathPattern matches how Java and .NET print EACCES, with a path and none of the C library's words.
// Java's libraries for object stores throw the same exception with a URL, or with a reason after the name.
var deniedPathPattern = regexp.MustCompile(`\bjava\.nio\.file\.AccessDeniedException: ([\w./@+-]+)(?:$|["'\\;,)\]]| -> |\s+at )|` +
	`(?:^|[^\w.])AccessDeniedException\[(/[\w./@+-]+)\]|\bUnauthorizedAccessException: Access to the path '([^']+)' is denied`)

// authorizationPattern matches a server's refusal of credentials, which is also worded "permission denied".
var authorizationPattern = regexp.MustCompile(`(?i)code = PermissionDenied|(?:^|[^\w.,:\[/-]|[a-z"]:)40[13](?:$|[^\w#.\]/])|\(publickey|\(password|\(gssapi|\(keyboard-interactive|, please try again|: user=`)

// The rules. Only a node can tell NoExec from Denied.
const (
	ReadOnly     = "readOnlyRootFilesystem"
	NotPermitted = "operationNotPermitted"
	Denied       = "permissionDenied"
	NoExec       = "noexec"
)

// Rule is one error number with which the kernel stops a program.
type Rule struct {
	ID string
	// Wording is the C library's text for the number, in lower case.
	Wording, Meaning string
}

// Rules lists every rule.
func Rules() []Rule {
	return []Rule{
		{ReadOnly, "read-only file system", "The program wrote to a read-only file system, and needs a volume there."},
		{NotPermitted, "operation not permitted", "The kernel refused an operation, as it does for want of a capability or under a seccomp profile."},
		{Denied, "permission denied", "The program was denied a file or a port, as one often is that no longer runs as root."},
		{NoExec, "", "The program is on a volume that lies on a file system which the node mounts noexec."},
	}
}

// NoTemporaryFolder has the words with which Python, Ruby, Spring and PHP hide that they could write to no temporary folder.
func NoTemporaryFolder() []string {
	return []string{
		"No usable temporary directory found", "could not find a temporary directory", "Unable to create tempDir. java.io.tmpdir",
		"Unable to create temporary file, Check permissions in temporary files directory",
	}
}

// DeniedPath has the words with which Java and .NET say that they were denied a path.
func DeniedPath() []string {
	return []string{"AccessDeniedException", "UnauthorizedAccessException: Access to the path"}
}

// deniedPathIn returns the path that follows those words, which may be relative.
func deniedPathIn(line string) string {
	if match := deniedPathPattern.FindStringSubmatch(line); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}

func lacksTemporaryFolder(line string) bool {
	return slices.ContainsFunc(NoTemporaryFolder(), func(words string) bool { return strings.Contains(line, words) })
}

// Explain says in a sentence what a rule means.
func Explain(id string) string {
	for _, rule := range Rules() {
		if rule.ID == id {
			return rule.Meaning
		}
	}
	return ""
}

// FromOutput reads the log or the termination message of a container that failed.
func FromOutput(container, output string) []violation.Violation {
	var telling, vague []violation.Violation
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		one := violation.Violation{Source: violation.Runtime, Rule: ruleOf(line), Containers: []string{container}, Message: line}
		switch {
		case one.Rule == "":
		case AttemptOf(one).Key() == Attempt{}.Key():
			vague = append(vague, one)
		default:
			telling = append(telling, one)
		}
	}
	// The set keeps a rule's first line, and only a line that says what was tried leads to a fix.
	return violation.Set(slices.Concat(telling, vague))
}

// ruleOf returns "" for a line that is not the error of a system call.
func ruleOf(line string) string {
	match := errnoPattern.FindStringSubmatch(line)
	switch {
	case rootHintPattern.MatchString(line) && match != nil:
		return NotPermitted
	case match == nil && lacksTemporaryFolder(line):
		return ReadOnly
	case match == nil && deniedPathIn(line) != "":
		return Denied
	case match == nil, prosePattern.MatchString(line):
		return ""
	}
	rules := Rules()
	rule := rules[slices.IndexFunc(rules, func(rule Rule) bool { return strings.EqualFold(rule.Wording, match[1]) })].ID
	rest := strings.Replace(line, match[1], "", 1)
	isAboutCredentials := rule == Denied && authorizationPattern.MatchString(rest)
	if isAboutCredentials || !operationPattern.MatchString(withoutRequest(rest)) && !systemErrorPattern.MatchString(line) {
		return ""
	}
	return rule
}
