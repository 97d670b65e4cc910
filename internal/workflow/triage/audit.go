package triage

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var (
	auditHeaderPattern = regexp.MustCompile(`type=([A-Z_]+|\d+)(msg=)?audit\((\d\d/\d\d/\d{2,4}?|\d{4}-\d\d-\d\d)??((?:\d\d:\d\d:)?[\d.]+:\d+)\):`)
	avcPattern         = regexp.MustCompile(`^avc:denied\{([\w]*)(\}|\.\.\.|$)?`)
	fieldStartPattern  = regexp.MustCompile(`^[a-z][\w-]*=`)
	avcEndPattern      = regexp.MustCompile(`tclass=`)
	permissivePattern  = regexp.MustCompile(`^permissive=[01]`)
	syscallEndPattern  = regexp.MustCompile(`subj=\w+:\w+:\w+(?::s\d+(?:-s\d+)?(?::c\d+(?:[,.]c\d+)*)?)?(?:key=(?:"[^"]*"|\(null\)))?`)
	pathEndPattern     = regexp.MustCompile(`^item=\d+name=(?:"[^"]*"|\(null\))?`)
	syscallPattern     = regexp.MustCompile(`^arch=\w+?syscall=\w+?(?:per=\w+?)?success=(?:yes|no)exit=`)
)

// The known permissions and classes. They show whether a line break fell between two words or inside one.
const (
	permissions = " accept add_name append associate audit_write bind chown connect connectto create dac_override dac_read_search entrypoint execmem " +
		"execmod execstack execute execute_no_trans fowner fsetid getattr getopt ioctl kill link listen lock map map_create map_read map_write mknod " +
		"module_load module_request mount mounton name_bind name_connect net_admin net_bind_service net_raw node_bind open prog_load prog_run ptrace " +
		"read relabelfrom relabelto remount remove_name rename reparent rmdir search sendto setattr setgid setopt setuid sigkill signal signull start " +
		"status sys_admin sys_chroot sys_module sys_ptrace sys_resource transition unlink unmount use watch watch_reads write "
	classes = " blk_file bpf cap_userns capability capability2 chr_file dbus dir fd fifo_file file filesystem icmp_socket io_uring key lnk_file " +
		"netlink_audit_socket netlink_generic_socket netlink_netfilter_socket netlink_route_socket netlink_socket packet_socket perf_event process " +
		"process2 rawip_socket security sem service shm sock_file socket system tcp_socket tun_socket udp_socket unix_dgram_socket unix_stream_socket " +
		"user_namespace "
)

// longestRecord is the length of a SYSCALL record, with room for long paths.
const longestRecord = 1500

func (p *passage) auditForms() []form {
	return []form{
		{anchors: []string{"avc:denied{"}, read: p.readAVC},
		{anchors: []string{"arch="}, read: p.readSyscall},
		{anchors: []string{"item="}, read: p.readPath},
	}
}

// recordAt returns the text from an offset up to where another record starts, or the paste is cut.
func (p *passage) recordAt(at int) string {
	text := p.text[at:p.nextWithin(at, fenced, longestRecord)]
	for _, stop := range []string{"audit(", "avc:", "arch="} {
		if next := strings.Index(text[1:], stop); next >= 0 {
			text = text[:next+1]
		}
	}
	return text
}

func (p *passage) readAVC(at int) (sighting, bool) {
	record := p.recordAt(at)
	match := avcPattern.FindStringSubmatch(record)
	if match == nil {
		return sighting{}, false
	}
	fields := at + len(match[0])
	s := p.recordHeader(at, "AVC")
	s.Text += "avc:  denied  { " + p.permissionsAt(at+len("avc:denied{"), at+len("avc:denied{")+len(match[1])) + " } for "
	if strings.HasPrefix(p.text[fields:], "for") {
		fields += len("for")
	}
	class := avcEndPattern.FindStringIndex(record)
	if class == nil || at+class[0] < fields {
		s.end = max(min(at+len(record), p.endOfText(at, false)), fields)
		s.Cut = true
		s.Text += " " + p.restoreFields(fields, s.end)
		// Prose quotes the first words of a denial too.
		return s, strings.Contains(s.Text, "pid=") || strings.Contains(s.Text, "context=") || strings.Contains(s.Text, "audit(")
	}
	s.end = p.endOfClass(at + class[1])
	name := p.text[at+class[1] : s.end]
	mode := permissivePattern.FindString(p.ahead(s.end, 12))
	if mode == "" && !strings.Contains(classes, " "+name+" ") && (strings.Contains(classes, " "+name) || p.isCutAt(s.end)) {
		name = ""
	}
	s.Cut = name == "" || p.isCutAt(s.end+sharedPrefix(p.text[s.end:], "permissive="))
	s.Text = strings.TrimSpace(s.Text + " " + p.restoreFields(fields, at+class[0]) + " tclass=" + name + " " + mode)
	s.end += len(mode)
	return s, true
}

// permissionsAt returns the permissions between two offsets, joining the halves of any that a line break has split.
func (p *passage) permissionsAt(from, to int) string {
	isKnown := func(word string) bool { return strings.Contains(permissions, " "+word+" ") }
	var words []string
	for at := from; at < to; {
		end := min(p.next(at, spaced|broken), to)
		word := p.text[at:end]
		if last := len(words) - 1; last >= 0 && !p.isOnlySpacedAt(at) &&
			(isKnown(words[last]+word) || p.spacingAt(at) == "" && (!isKnown(words[last]) || !isKnown(word))) {
			words[last] += word
		} else {
			words = append(words, word)
		}
		at = end
	}
	return strings.Join(words, " ")
}

// endOfClass returns where the value of tclass ends. It reads past a line break if that completes a known class or reaches the next field.
func (p *passage) endOfClass(from int) int {
	isEnd := func(at int) bool {
		return at == len(p.text) || p.gaps[at].isGap() || !isLetterOrDigit(p.text[at]) && p.text[at] != '_'
	}
	first := 0
	known := 0
	for at := from + 1; at <= min(from+40, len(p.text)) && !p.isOnlySpacedAt(at-1); at++ {
		if strings.HasPrefix(p.text[at:], "permissive=") {
			return at
		}
		if isEnd(at) && first == 0 {
			first = at
		}
		if isEnd(at) && strings.Contains(classes, " "+p.text[from:at]+" ") && (known == 0 || p.gaps[known].has(wrapped) || !isLetterOrDigit(p.text[known])) {
			known = at
		}
	}
	if from == len(p.text) || !isLetterOrDigit(p.text[from]) {
		return from
	}
	return cmp.Or(known, first, from)
}

func (p *passage) readSyscall(at int) (sighting, bool) {
	record := p.recordAt(at)
	if !syscallPattern.MatchString(record) {
		return sighting{}, false
	}
	s := p.recordHeader(at, "SYSCALL")
	if end := syscallEndPattern.FindStringIndex(record); end != nil {
		s.end = at + end[1]
	} else {
		s.end = min(at+len(record), p.endOfText(at, false))
	}
	s.Text += p.restoreFields(at, s.end)
	return s, true
}

func (p *passage) readPath(at int) (sighting, bool) {
	name := pathEndPattern.FindString(p.ahead(at, longestRecord))
	if name == "" {
		return sighting{}, false
	}
	s := p.recordHeader(at, "PATH")
	s.end = at + len(name)
	if strings.HasSuffix(name, "=") {
		s.end = p.next(s.end, spaced|broken)
	}
	s.Text += p.restoreFields(at, s.end)
	return s, true
}

// recordHeader starts a record with the type and stamp that come before an offset. A record from the journal has no stamp.
func (p *passage) recordHeader(at int, recordType string) sighting {
	s := sighting{start: at, isRecord: true, Message: Message{Text: "audit: " + recordType + " "}}
	before := p.behind(at, lookBack/5)
	// In a USER_AVC record, other fields stand between the header and the denial.
	if hasAnySuffix(before, "msg='", `msg="`) {
		before = p.behind(at, lookBack)
	} else if !strings.HasSuffix(before, "):") {
		return s
	}
	before = before[max(strings.LastIndex(before, "type="), 0):]
	if header := auditHeaderPattern.FindStringSubmatch(before); header != nil {
		s.start = at - len(before)
		s.Text = fmt.Sprintf("type=%s %saudit(%s): ", header[1], header[2], strings.TrimSpace(header[3]+" "+header[4]))
	}
	return s
}

// restoreFields puts the spaces back between key=value fields. A line break becomes a space only if a new field starts after it.
func (p *passage) restoreFields(from, to int) string {
	var text []byte
	hasValue := false
	for at := from; at < to; at++ {
		if at > from && (p.isOnlySpacedAt(at) || p.gaps[at].isGap() && hasValue && p.opensField(at)) {
			text = append(text, ' ')
			hasValue = false
		}
		text = append(text, p.text[at])
		hasValue = hasValue || p.text[at] == '='
	}
	return string(text)
}

func (p *passage) opensField(at int) bool {
	key := fieldStartPattern.FindString(p.ahead(at, 20))
	for inside := at + 1; inside < at+len(key); inside++ {
		if p.isOnlySpacedAt(inside) {
			return false
		}
	}
	return key != ""
}
