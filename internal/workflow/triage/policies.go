package triage

import (
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/gatekeeper"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kyverno"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/webhook"
)

var (
	vapPattern        = regexp.MustCompile(`^` + vap.Kind + `['"]([\w.-]+)['"](?:(?:withbinding['"]([\w.-]*)['"])?(deniedrequest:?|:))?`)
	constraintPattern = regexp.MustCompile(`^\[(` + squash(gatekeeper.DeniedBy) + `)?([a-z0-9][a-z0-9.-]*)\]`)
	// Loggers and people put these words in brackets too, so they are not taken for constraints.
	tagInBracketsPattern = regexp.MustCompile(`^(?:[\d.-]+|x|trace|debug|info|notice|warn|warning|error|emerg|alert|crit|fatal|main|edit|edited|update|note|deprecated|snip|truncated|redacted)$`)
	aboutObjectsPattern  = regexp.MustCompile(`(?i)container|pod|label|annotation|image|volume|namespace|privileg|host|capabilit|replica|ingress|service|probe|limit|registr`)
	auditedPattern       = regexp.MustCompile(`^constraint_name["']?[:=]["']?([a-z0-9][a-z0-9.-]*)`)
)

func (p *passage) policyForms() []form {
	return []form{
		{anchors: []string{vap.Kind}, read: p.readVAP},
		{anchors: []string{gatekeeper.Domain}, read: p.readGatekeeper},
		{anchors: []string{"Warning:[", "warnings.go:"}, read: p.readConstraintWarning},
		{anchors: []string{"constraint_name"}, read: p.readAuditedConstraint},
		{anchors: []string{"deniedtherequest"}, read: p.readOtherWebhook},
	}
}

func (p *passage) readVAP(at int) (sighting, bool) {
	match := vapPattern.FindStringSubmatch(p.ahead(at, 2*lookBack))
	if match == nil {
		return sighting{}, false
	}
	before := p.behind(at, 20)
	from := at + len(match[0])
	isWarning := strings.HasSuffix(before, squash(vap.Warned))
	if !isWarning && !strings.HasPrefix(match[3], "denied") && !hasAnySuffix(before, "forbidden:", "invalid::") {
		return sighting{}, false
	}
	s := sighting{start: at, end: p.endOfText(from, p.isInString(at)), isRefusal: !isWarning, isEndGuessed: true}
	policy := vap.Name(match[1], match[2])
	reason := p.restore(from, s.end, newVocabulary(vap.BrokenReasons()...))
	completed := policy + vap.Denied + reason
	s.Text = completed
	s.Cut = match[3] == "" || reason == "" || strings.HasSuffix(reason, "...")
	switch {
	case match[3] == "":
		s.Text = policy
	case isWarning:
		s.Text = vap.Warned + policy + ": " + reason
	}
	return s.parsedAsRefusal(completed)
}

var deniedRequestPattern = regexp.MustCompile(`^([\w.-]*)["']?deniedtherequest(?::|withoutexplanation)?`)

// readDenial returns a webhook's name, and the offsets around `admission webhook "NAME" denied the request`. at is inside the name.
func (p *passage) readDenial(at int) (name string, start, end int) {
	match := deniedRequestPattern.FindStringSubmatch(p.ahead(at, lookBack))
	if match == nil {
		return "", 0, 0
	}
	before := p.behind(at, 60)
	start = at
	name = match[1]
	if opening := strings.LastIndex(before, "admissionwebhook"); opening >= 0 {
		start = at - len(before) + opening
		name = strings.Trim(before[opening+len("admissionwebhook"):], `"'`) + name
	}
	return name, start, at + len(match[0])
}

// A webhook's name has at least three parts.
var webhookPattern = regexp.MustCompile(`admissionwebhook["']?([a-z0-9-]+(?:\.[a-z0-9-]+){2,})["']?$`)

// readOtherWebhook reads the denial of a webhook that has no form of its own.
func (p *passage) readOtherWebhook(at int) (sighting, bool) {
	opening := webhookPattern.FindStringSubmatch(p.behind(at, lookBack))
	if opening == nil || opening[1] == gatekeeper.Webhook || strings.Contains(opening[1], kyverno.Domain) || opening[1] == scc.Webhook {
		return sighting{}, false
	}
	from := at + len(deniedRequestPattern.FindString(p.ahead(at, lookBack)))
	s := sighting{start: at - len(opening[0]), end: p.endOfText(from, p.isInString(from)), isEndGuessed: true}
	s.Text = webhook.Denial(opening[1], p.restore(from, s.end, nil))
	return s.parsedAsRefusal(s.Text)
}

func (p *passage) readGatekeeper(at int) (sighting, bool) {
	name, start, from := p.readDenial(at)
	if name != gatekeeper.Webhook && name != gatekeeper.Domain {
		return sighting{}, false
	}
	lines, end := p.readConstraints(from, p.isInString(from))
	s := sighting{start: start, end: end, isEndGuessed: true, Message: Message{Text: webhook.Denial(gatekeeper.Webhook, strings.Join(lines, "\n"))}}
	s.Cut = len(lines) == 0 || strings.HasPrefix(lines[0], "[") && !strings.Contains(lines[0], "]") || strings.HasSuffix(s.Text, "...")
	return s.parsedAsRefusal(s.Text)
}

// readConstraints returns a line for each constraint. If the line breaks are lost, a constraint is recognised by a dash in its name.
func (p *passage) readConstraints(from int, isInString bool) (lines []string, end int) {
	start := from
	opening := ""
	flush := func(to int) {
		if text := strings.TrimSpace(opening + strings.ReplaceAll(p.restore(start, to, nil), "\n", " ")); text != "" {
			lines = append(lines, text)
		}
	}
	end = p.endOfText(from, isInString)
	for at := from; at <= end && at < len(p.text); at++ {
		match := p.constraintAt(at)
		if match == nil {
			continue
		}
		hasDash := strings.Contains(match[2], "-") || match[1] != ""
		opensLine := p.gaps[at].has(broken | newline)
		// A list of values in a constraint's text can be wrapped onto a line of its own.
		if after := at + len(match[0]); at > from && after == end && !p.isCutAt(after) && p.text[at-1] != '}' && !hasDash {
			continue
		}
		opensSentence := p.gaps[at].isGap() && p.text[at-1] != ':' && at+len(match[0]) < len(p.text) && isLetterOrDigit(p.text[at+len(match[0])])
		if at == from || at < end && (opensLine && p.text[at-1] != ':' || hasDash && opensSentence) || hasDash && opensLine && !p.gaps[at].has(fenced) {
			flush(at)
			start = at + len(match[0])
			opening = "[" + strings.Replace(match[1], squash(gatekeeper.DeniedBy), gatekeeper.DeniedBy, 1) + match[2] + "] "
			end = p.endOfText(start, isInString)
		}
	}
	flush(max(start, end))
	if len(lines) > 0 && strings.HasSuffix(lines[len(lines)-1], "]") {
		lines[len(lines)-1] += " "
	}
	return lines, end
}

func (p *passage) constraintAt(at int) []string {
	if p.text[at] != '[' {
		return nil
	}
	match := constraintPattern.FindStringSubmatch(p.ahead(at, lookBack))
	if match == nil || tagInBracketsPattern.MatchString(match[2]) {
		return nil
	}
	for inside := at + 1; match[1] == "" && inside < at+len(match[0]); inside++ {
		if p.isOnlySpacedAt(inside) {
			return nil
		}
	}
	return match
}

// readConstraintWarning reads the warning of a constraint whose action is warn. The warning does not name Gatekeeper,
// so it counts only if its text is about a Kubernetes object.
func (p *passage) readConstraintWarning(at int) (sighting, bool) {
	bracket := strings.IndexByte(p.ahead(at, len("warnings.go:110][")), '[')
	if bracket < 0 || p.constraintAt(at+bracket) == nil {
		return sighting{}, false
	}
	match := p.constraintAt(at + bracket)
	from := at + bracket + len(match[0])
	s := sighting{start: at, end: p.endOfText(from, false), isEndGuessed: true}
	reason := p.restore(from, s.end, nil)
	if !aboutObjectsPattern.MatchString(squash(reason)) {
		return s, false
	}
	return s.constraint(match[2], "["+match[2]+"] "+reason)
}

// readAuditedConstraint reads a violation in Gatekeeper's own log. It skips other events, such as the loading of a constraint.
func (p *passage) readAuditedConstraint(at int) (sighting, bool) {
	match := auditedPattern.FindStringSubmatch(p.ahead(at, lookBack))
	before := p.behind(at, lookBack)
	event := strings.LastIndex(before, "event_type")
	if match == nil || event < 0 || !strings.HasPrefix(strings.TrimLeft(before[event+len("event_type"):], `"':=`), "violation") {
		return sighting{}, false
	}
	s := sighting{start: at - len(before) + event, end: at + len(match[0])}
	name := match[1]
	// With no quotes around it, only the spacing ends the name.
	if !strings.ContainsAny(match[0], `"'`) {
		s.end = min(s.end, p.next(at, spaced))
		name = p.text[min(at+len(match[0])-len(name), s.end):s.end]
	}
	return s.constraint(name, p.restore(p.previous(s.start, broken|newline, lookBack), p.next(at, broken|newline), nil))
}

func (s sighting) constraint(name, text string) (sighting, bool) {
	s.Text = text
	return s.parsedAsRefusal(webhook.Denial(gatekeeper.Webhook, "["+name+"] "))
}
