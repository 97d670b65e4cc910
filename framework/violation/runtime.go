package violation

import (
	"regexp"
	"strings"
)

// A program's error line sets the C library's text off with punctuation or an error number; prose does not.
var errnoPattern = regexp.MustCompile(
	`(?i)(?:: |\(\d+: |\(\d+\)|\[errno \d+\] |errno:? \d+ - |\(|message: \\?")(read-only file system|operation not permitted|permission denied)` +
		`(?:$|[:,;)\\"'\]\t` + "`" + `]| [({]|\.(?: |$)|\s*$| at \S+ line| [@-] | in /| [\d.:]+:\d)`)

// Prose puts the same words in parentheses, in lower case and after no path.
var asidePattern = regexp.MustCompile(`(?:^|\s)[^/\s]*\s\((?:read-only|operation|permission) `)

// A line is about a system call if it names one, a path, or the address of a socket.
var operationPattern = regexp.MustCompile(`(?i)\b(?:open(?:at)?|create|mkdir|exec(?:ve)?|bind|listen|socket|ch(?:own|mod|dir|root)|` +
	`mount|unlink|rename|remove|write|read|stat|touch|symlink|set(?:re|res)?[ug]id|setgroups|setrlimit|ulimit|capset|ioctl|` +
	`mknod|mlock|mmap|mprotect|dial (?:tcp|udp)[46]?|sendto|setsockopt|l?setxattr|ptrace|unshare|rtnetlink|switching to|` +
	`\w*(?:socket|bind)exception|errno|os error)\b|[\s'"(:]\.?/[\w.]`)

// These are other programs' verdicts on credentials, in the same words.
var authorizationPattern = regexp.MustCompile(`(?i)code = PermissionDenied|(?:^|[^\w.,:\[/-]|[a-z"]:)40[13](?:$|[^\w#.\]/])|\(publickey|\(password`)

// FromContainerOutput reads the log or the termination message of a container that failed.
func FromContainerOutput(container, output string) []Violation {
	rules := map[string]string{
		"read-only file system":   "readOnlyRootFilesystem",
		"operation not permitted": "operationNotPermitted",
		"permission denied":       "permissionDenied",
	}
	var found []Violation
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		match := errnoPattern.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		rest := strings.Replace(line, match[1], "", 1)
		isAboutCredentials := strings.EqualFold(match[1], "permission denied") && authorizationPattern.MatchString(rest)
		if operationPattern.MatchString(rest) && !isAboutCredentials && !asidePattern.MatchString(line) {
			found = append(found, Violation{Source: Runtime, Rule: rules[strings.ToLower(match[1])], Containers: []string{container}, Message: line})
		}
	}
	return Set(found)
}
