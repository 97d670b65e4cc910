// Package runtime finds, in a container's output, the errors with which the kernel stopped the program.
package runtime

import (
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

// authorizationPattern matches a server's refusal of credentials, which is also worded "permission denied".
var authorizationPattern = regexp.MustCompile(`(?i)code = PermissionDenied|(?:^|[^\w.,:\[/-]|[a-z"]:)40[13](?:$|[^\w#.\]/])|\(publickey|\(password`)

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
	ids := map[string]string{}
	for _, rule := range Rules() {
		ids[rule.Wording] = rule.ID
	}
	var found []violation.Violation
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		match := errnoPattern.FindStringSubmatch(line)
		if match == nil {
			if lacksTemporaryFolder(line) {
				found = append(found, violation.Violation{Source: violation.Runtime, Rule: ReadOnly, Containers: []string{container}, Message: line})
			}
			continue
		}
		rest := strings.Replace(line, match[1], "", 1)
		isAboutCredentials := strings.EqualFold(match[1], "permission denied") && authorizationPattern.MatchString(rest)
		if operationPattern.MatchString(withoutRequest(rest)) && !isAboutCredentials && !prosePattern.MatchString(line) {
			found = append(found, violation.Violation{Source: violation.Runtime, Rule: ids[strings.ToLower(match[1])], Containers: []string{container}, Message: line})
		}
	}
	return violation.Set(found)
}
