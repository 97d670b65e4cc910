package triage

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/apparmor"
)

const (
	alertOpening = "SELinuxispreventing"
	// longestAlert is how far setroubleshoot's advice may keep its table from its first line.
	longestAlert = 6000
	contextGroup = `(\w+:\w+:\w+(?::s\d+(?:-s\d+)?(?::c\d+(?:[,.]c\d+)*)?)?)`
)

var (
	// The groups of alertPattern are the program, and the permissions in either of two forms.
	alertPattern = regexp.MustCompile(`^` + alertOpening + `(.{1,200}?)from(?:usingthe['"]?([\w,]+?)['"]?(?:capabilit|access)|['"]?([\w,]+?)['"]?access(?:es)?onthe` +
		`(?:directory|filesystem|(?:\w{3,4}_)?file|\w{1,24}_socket|key|sem|shm|bpf|system))`)
	tablePattern = regexp.MustCompile(`SourceContext` + contextGroup + `TargetContext` + contextGroup + `TargetObjects(.{0,300}?)\[(\w+)\]`)

	profilePattern   = regexp.MustCompile(`profile=(?:"[^"]*")?`)
	operationPattern = regexp.MustCompile(`operation=(?:"[^"]*")?`)
)

func (p *passage) alertForms() []form {
	return []form{{anchors: []string{alertOpening}, read: p.readAlert}, {anchors: []string{"apparmor="}, read: p.readAppArmor}}
}

// readAlert reads setroubleshoot's summary, and words it as the record that it was made from.
func (p *passage) readAlert(at int) (sighting, bool) {
	alert := p.ahead(at, longestAlert)
	if next := strings.Index(alert[1:], alertOpening); next >= 0 {
		alert = alert[:next+1]
	}
	summary := alertPattern.FindStringSubmatch(alert)
	table := tablePattern.FindStringSubmatch(alert)
	// The alert's own record says more.
	if summary == nil || table != nil && strings.Contains(alert, "tcontext="+table[2]+"tclass="+table[4]) {
		return sighting{}, false
	}
	s := sighting{start: at, end: at + len(summary[0]), isRecord: true, isEndGuessed: true}
	program := summary[1][strings.LastIndex(summary[1], "/")+1:]
	s.Text = fmt.Sprintf("audit: AVC avc:  denied  { %s } for  comm=%q", strings.ReplaceAll(summary[2]+summary[3], ",", " "), program)
	if table == nil {
		s.Cut = true
		// In the journal, the line stands beside the record.
		return s, !strings.Contains(p.behind(at, longestAlert)+alert, `comm="`+program)
	}
	s.Text += fmt.Sprintf(" name=%q scontext=%s tcontext=%s tclass=%s", table[3], table[1], table[2], table[4])
	if strings.Contains(alert, "EnforcingModePermissive") {
		s.Text += " permissive=1"
	}
	return s, true
}

func (p *passage) readAppArmor(at int) (sighting, bool) {
	record := p.recordAt(at)
	if next := strings.Index(record[1:], "apparmor="); next >= 0 {
		record = record[:next+1]
	}
	last := at
	for _, pattern := range []*regexp.Regexp{operationPattern, profilePattern} {
		field := pattern.FindStringIndex(record)
		if field == nil {
			// Prose quotes the first word of a record too.
			return sighting{}, false
		}
		last = max(last, at+field[1]-1)
	}
	s := sighting{start: at, end: min(p.next(last, broken|newline), at+len(record))}
	s.Text = p.restoreFields(at, s.end)
	return s.parsed(apparmor.FromRecord(s.Text), s.Text)
}
