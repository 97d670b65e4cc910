package triage

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
)

// heldRecords limits memory: it is the most records, different denials and different errors that an auditLog keeps.
const heldRecords = 2048

// auditLog joins audit records into events, and finds the errors of programs that these explain.
type auditLog struct {
	records []Message
	denials map[denial]bool
	// suspects are the programs' "permission denied" lines that a denial may explain. The key is the text without its digits.
	suspects map[string]Message
}

// denial is what a record says of the call that was denied.
type denial struct {
	program, path, name, class string
}

func isEACCES(message Message) bool {
	return len(message.Violations) == 1 && message.Violations[0].Name() == "runtime/permissionDenied"
}

// add holds a record. When too many are held, it returns the messages of the oldest events.
func (l *auditLog) add(record Message) []Message {
	l.records = append(l.records, record)
	if len(l.records) < heldRecords {
		return nil
	}
	return l.settle(heldRecords * 3 / 4)
}

// settle returns the messages of the events that start in the first count records, and drops their records.
func (l *auditLog) settle(count int) (messages []Message) {
	var text strings.Builder
	indexes := map[string][]int{}
	for i, record := range l.records {
		text.WriteString(record.Text + "\n")
		indexes[strings.TrimSpace(record.Text)] = append(indexes[strings.TrimSpace(record.Text)], i)
	}
	settled := make([]bool, len(l.records))
	for _, event := range selinux.ParseAudit(text.String()) {
		if first := indexes[event[0].Line]; len(first) == 0 || first[0] >= count {
			continue
		}
		for _, record := range event {
			for _, i := range indexes[record.Line] {
				settled[i] = true
			}
		}
		messages = append(messages, l.messagesOf(event, func(line string) Message { return l.records[indexes[line][0]] })...)
	}
	var held []Message
	for i := count; i < len(l.records); i++ {
		if !settled[i] {
			held = append(held, l.records[i])
		}
	}
	l.records = held
	return messages
}

func (l *auditLog) messagesOf(event selinux.AuditEvent, recordOf func(line string) Message) (messages []Message) {
	denials := event.Denials()
	silent := event.SilentDenial()
	for _, record := range event {
		message := recordOf(record.Line)
		message.Violations = slices.DeleteFunc(slices.Clone(denials), func(one violation.Violation) bool { return one.Message != record.Line })
		if record.Type == "SYSCALL" {
			message.Violations = silent
		}
		if len(message.Violations) == 0 {
			continue
		}
		messages = append(messages, message)
		if len(l.denials) < heldRecords {
			fields := record.Fields
			l.denials[denial{fields["comm"], cmp.Or(fields["path"], event.Path().Fields["name"]), fields["name"], fields["tclass"]}] = true
		}
	}
	return messages
}

func (l *auditLog) suspect(message Message) {
	key := strings.Map(withoutDigits, message.Text)
	if _, isKnown := l.suspects[key]; !isKnown && len(l.suspects) < heldRecords {
		l.suspects[key] = message
	}
}

// unexplained returns the lines with EACCES that no record accounts for, one for each thing that was tried.
func (l *auditLog) unexplained() (found []Message) {
	seen := map[string]bool{}
	var known Register
	denials := slices.Collect(maps.Keys(l.denials))
	for _, suspect := range slices.SortedFunc(maps.Values(l.suspects), func(a, b Message) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Text, b.Text)) }) {
		if key := suspect.identity(&known); !seen[key] && !slices.ContainsFunc(denials, func(one denial) bool { return one.explains(suspect.Text) }) {
			seen[key] = true
			found = append(found, suspect)
		}
	}
	return found
}

var (
	filePathPattern = regexp.MustCompile(`(?:^|[\s'"(:])\.?/[\w.]`)
	socketPattern   = regexp.MustCompile(`(?i)bind|listen|connect|dial|socket`)
)

// explains reports whether a denial can be the cause of a program's error line, going by the names in the record.
// A folder's name need not be in the line: it may be the name of a volume on the host, which the program never sees.
func (d denial) explains(line string) bool {
	mentions := func(name string) bool { return len(name) > 1 && strings.Contains(squash(line), name) }
	switch {
	case mentions(d.program), mentions(d.name), mentions(path.Base(d.path)):
		return true
	case strings.HasSuffix(d.class, "socket"):
		return socketPattern.MatchString(line)
	case d.class == "dir", d.path == "" && d.name == "":
		return filePathPattern.MatchString(line) || d.class != "dir"
	default:
		return !filePathPattern.MatchString(line) && !socketPattern.MatchString(line)
	}
}
