package fielderror

import (
	"regexp"
	"strings"
	"sync"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// The sentences of SCCs and of PodSecurityPolicy. In them, # stands for numbers, @ for a name, and ~ for a part of an SELinux context.
func sentences() []string {
	return []string{
		NotUsable, UserNotInRanges + "[#]", "group #" + UserNotInRanges + "[#]", RootUser, "#" + GroupNotAllowed, NoSeccomp, NoCapability, "@" + NoVolumes,
		"@" + SeccompNotAllowed + "[@]", "@ is not a valid seccomp profile. Valid values are [@]",
		"@" + SeccompNotAllowed + "docker/default,runtime/default", "@" + SeccompNotAllowed + "runtime/default",
		NoPrivileged, NoEscalation, NoHostNetwork, NoHostPID, NoHostIPC, NoHostPorts, UnsafeSysctl + "@" + NotAllowed, "sysctl @" + NotAllowed,
		"Host port # is not allowed to be used. Allowed ports: [#]", "Host Users must be set to false", "ReadOnlyRootFilesystem must be set to true",
		"Flexvolume driver is not allowed to be used", "unable to validate empty groups against required ranges", "must be: #", "must be true", "must be ~",
	}
}

//nolint:gochecknoglobals // constant patterns, compiled on first use since they would add a tenth to every start
var (
	wholePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(wordingPattern(false)) })
	startPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(wordingPattern(true)) })
)

// wordingPattern matches an error from the colon after its path on, without spaces and quotes. With mayEndEarly it matches each start of one,
// except those that end inside a name or a value, or just after a name, since any words would pass for that.
func wordingPattern(mayEndEarly bool) string {
	holes := map[rune]string{'#': `[\d,{}-]*`, '@': `[\w./,*-]*`, '~': `(?:s\d[\dsc:,.-]*|\w+_[rtu])?`, '$': `(?:[\w./-]*|s\d[\dsc:,.-]*|\[\](?:int64|string)[{(][\w,]*[})]|\[[\d,]*\])`}
	neededAfter := map[rune]int{'@': 3, '$': 1}
	forms := []string{":Requiredvalue"}
	for _, sentence := range sentences() {
		forms = append(forms, ":Forbidden:"+Bare(sentence), ":Invalidvalue:$:"+Bare(sentence))
	}
	for i, form := range forms {
		var pattern, closing strings.Builder
		needed := 0
		for _, char := range form {
			if mayEndEarly && needed <= 0 {
				pattern.WriteString("(?:")
				closing.WriteString(")?")
			}
			hole, isHole := holes[char]
			if !isHole {
				hole = regexp.QuoteMeta(string(char))
			}
			pattern.WriteString(hole)
			needed = max(needed-1, neededAfter[char])
		}
		forms[i] = pattern.String() + closing.String()
	}
	return `^(?:` + strings.Join(forms, "|") + `)[,.]*$`
}

// Bare removes the spaces and quotes from a text, since a paste may have changed them.
func Bare(text string) string {
	return strings.NewReplacer(" ", "", `"`, "", "'", "").Replace(text)
}

// IsKnown reports whether a text, which starts at the colon after a field's path, is a whole error in known words.
func IsKnown(text string) bool {
	return wholePattern().MatchString(Bare(text))
}

// StartsKnown is IsKnown for a text that may end early.
func StartsKnown(text string) bool {
	return startPattern().MatchString(Bare(text))
}

var valuePattern = regexp.MustCompile(`Invalid value: (?:\[\]int64\{|\[|")?([\w.:,/-]*\w)|(\d+)` + GroupNotAllowed + `|sysctl "?([\w./-]+)"? is|Forbidden: ([\w./-]+) is not an? \w+ seccomp`)

// Values returns what a violation's message says was refused, such as uids, capabilities or sysctls.
// If the message ends inside the last of them, that one ends in three dots.
func Values(v violation.Violation) (values []string) {
	for _, said := range ErrorsAbout(v) {
		for _, match := range valuePattern.FindAllStringSubmatch(said, -1) {
			value := strings.Join(match[1:], "")
			if _, rest, _ := strings.Cut(said, match[0]); match[1] != "" && (strings.Trim(rest, "_,") == "" || strings.HasPrefix(rest, "...")) {
				value += "..."
			}
			values = append(values, value)
		}
	}
	return values
}
