package selinux

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
)

// AuditRecord is one line of the kernel's audit system.
type AuditRecord struct {
	// Type is a name such as AVC or SYSCALL, also where the line has a number.
	Type string
	// Fields have their strings decoded. In a USER_AVC, those of the denial are among them.
	Fields map[string]string
	// Line is as it was written.
	Line string
}

// AuditEvent is the records of one system call, in any order.
type AuditEvent []AuditRecord

var (
	// The log, ausearch with or without -i, and the kernel's own log.
	stampedPattern = regexp.MustCompile(`\btype=([\w\[\]]+) +(?:msg=)?audit\(([^)]*:\d+)\)( ?): *(.*)`)
	// The journal drops the stamp, and people who paste a denial often drop all that comes before it.
	journalPattern = regexp.MustCompile(`\baudit(?:\[\d+\])?: ([A-Z_]+) (.*)`)
	bareAVCPattern = regexp.MustCompile(`\bavc: +\w+ +\{.*`)

	fieldPattern = regexp.MustCompile(`(?:^|[ '])([a-z][\w-]*)=("[^"]*"|[^ ']*)`)
	// ausearch -i drops the quotes, so that a value runs up to the next key.
	interpretedKeyPattern = regexp.MustCompile(`(?:^|[ '])([a-z][\w-]*)=`)
)

// ParseAudit finds the audit records in a text, and joins them into events, in the order of their first records.
func ParseAudit(text string) []AuditEvent {
	var events []AuditEvent
	indexes := map[string]int{}
	for line := range strings.Lines(text) {
		record, stamp, ok := parseRecord(strings.TrimSpace(line))
		if !ok {
			continue
		}
		index, known := indexes[stamp]
		if !known || stamp == "" && !events[index].goesOnWith(record) {
			index = len(events)
			events = append(events, nil)
			indexes[stamp] = index
		}
		events[index] = append(events[index], record)
	}
	return events
}

// goesOnWith reports whether a record with no stamp belongs to the event. The kernel writes denials, then their system call, then the rest.
func (e AuditEvent) goesOnWith(next AuditRecord) bool {
	if next.Type != "AVC" && next.Type != "SYSCALL" {
		return true
	}
	return e.Record("SYSCALL").Type == "" && e[0].Fields["pid"] == next.Fields["pid"]
}

func parseRecord(line string) (record AuditRecord, stamp string, ok bool) {
	// What follows this byte in the enriched format only translates the fields before it.
	raw, _, _ := strings.Cut(line, "\x1d")
	if match := stampedPattern.FindStringSubmatch(raw); match != nil {
		record = AuditRecord{Type: recordType(match[1]), Line: raw}
		stamp = match[2]
		if isInterpreted := match[3] != ""; isInterpreted {
			record.Fields = interpretedFields(match[4])
		} else {
			record.Fields = rawFields(match[4])
		}
		return record, stamp, true
	}
	if match := journalPattern.FindStringSubmatch(raw); match != nil {
		return AuditRecord{Type: match[1], Fields: rawFields(match[2]), Line: raw}, "", true
	}
	if body := bareAVCPattern.FindString(raw); body != "" {
		return AuditRecord{Type: "AVC", Fields: rawFields(body), Line: raw}, "", true
	}
	return AuditRecord{}, "", false
}

func recordType(text string) string {
	if name, known := map[string]string{"1107": "USER_AVC", "1300": "SYSCALL", "1302": "PATH", "1307": "CWD", "1327": "PROCTITLE", "1400": "AVC"}[text]; known {
		return name
	}
	return text
}

func rawFields(body string) map[string]string {
	fields := map[string]string{}
	for _, match := range fieldPattern.FindAllStringSubmatch(strings.Replace(body, "msg='", "", 1), -1) {
		key := match[1]
		value := match[2]
		// The kernel writes a string in hexadecimal, with no quotes, if it holds a space, a quote or a control character.
		if decoded, err := hex.DecodeString(value); err == nil && slices.Contains([]string{"comm", "exe", "name", "path", "cwd", "proctitle", "key"}, key) {
			fields[key] = strings.ReplaceAll(string(decoded), "\x00", " ")
		} else {
			fields[key] = strings.Trim(value, `"`)
		}
	}
	return fields
}

func interpretedFields(body string) map[string]string {
	fields := map[string]string{}
	keys := interpretedKeyPattern.FindAllStringSubmatchIndex(body, -1)
	for i, key := range keys {
		end := len(body)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		fields[body[key[2]:key[3]]] = strings.Trim(body[key[1]:end], ` "'`)
	}
	return fields
}

// Record returns the event's first record of a type, or the zero record.
func (e AuditEvent) Record(recordType string) AuditRecord {
	if index := slices.IndexFunc(e, func(record AuditRecord) bool { return record.Type == recordType }); index >= 0 {
		return e[index]
	}
	return AuditRecord{}
}

// Text returns the lines of the event's records of these types.
func (e AuditEvent) Text(recordTypes ...string) string {
	var lines []string
	for _, record := range e {
		if slices.Contains(recordTypes, record.Type) {
			lines = append(lines, record.Line)
		}
	}
	return strings.Join(lines, "\n")
}
